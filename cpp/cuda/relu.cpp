#include "cuda/relu.hpp"

#include <utility>

#include "cuda/kernels/relu.hpp"
#include "cuda/slabs.hpp"

namespace infocurves::cuda {
namespace {

// A piece's rows on the device. Rows that all networks share are copied once.
class PieceRows {
 public:
  PieceRows(StackedRows rows, const Piece& piece, Index columns)
      : columns_(columns),
        stride_(rows.stride == 0 ? 0 : piece.samples * columns),
        buffer_(
            std::span(rows.data + piece.first_network * rows.stride + piece.first_sample * columns,
                      (piece.networks - 1) * stride_ + piece.samples * columns)) {}

  [[nodiscard]] const float* at(Index network, Index sample) const {
    return buffer_.data() + network * stride_ + sample * columns_;
  }

 private:
  Index columns_;
  Index stride_;
  Buffer<float> buffer_;
};

// Runs a job for each network and slab of the piece, once complete(job, network, sample) has seen
// it.
template <class Complete>
std::vector<ReluJob> run_piece(const NetworkStack& networks, const Architecture& shape,
                               StackedRows x, const Piece& piece, const Execution& execution,
                               const Complete& complete) {
  const Buffer<int> sizes(shape.sizes);
  const Buffer<float> dense(std::span(networks.dense + piece.first_network * shape.parameters,
                                      piece.networks * shape.parameters));
  const PieceRows inputs(x, piece, networks.sizes.front());
  SlabJobs<ReluJob> jobs;
  for (Index network = 0; network < piece.networks; ++network) {
    for (Index first = 0; first < piece.samples; first += shape.slab()) {
      ReluJob job{shape.network(sizes.data(), dense.data() + network * shape.parameters),
                  static_cast<int>(shape.parameters),
                  static_cast<int>(std::min(shape.slab(), piece.samples - first)),
                  inputs.at(network, first),
                  nullptr,
                  nullptr};
      complete(job, network, first);
      jobs.add(job, shape.scratch_quads, shape.parameters);
    }
  }
  return jobs.run([&] { execution.poll(0); });
}

PieceSizes piece_sizes(const Architecture& shape, Index bytes_per_slab) {
  const Index row_bytes = Index{sizeof(float)} * (shape.sizes.front() + shape.sizes.back());
  bytes_per_slab += sizeof(ReluJob);
  return {shape.slab(), Index{sizeof(float)} * shape.parameters + bytes_per_slab,
          row_bytes + ceil_div(bytes_per_slab, shape.slab())};
}

}  // namespace

void forward(const NetworkStack& networks, StackedRows x, Index samples, float* out,
             const Execution& execution) {
  const Architecture shape(networks.sizes);
  const Index outputs = networks.sizes.back();
  for_each_piece(networks.count, samples, piece_sizes(shape, 0), [&](const Piece& piece) {
    const Index count = piece.networks * piece.samples * outputs;
    const Buffer<float> values(count);
    run_piece(networks, shape, x, piece, execution, [&](ReluJob& job, Index network, Index first) {
      job.out = values.data() + (network * piece.samples + first) * outputs;
    });
    download(std::span(out + (piece.first_network * samples + piece.first_sample) * outputs, count),
             values.data());
  });
}

void backward(const NetworkStack& networks, StackedRows x, StackedRows y, Index samples,
              double* losses, float* gradients, const Execution& execution) {
  const Architecture shape(networks.sizes);
  const Index count = shape.parameters;
  const double scale = 1 / static_cast<double>(samples * networks.sizes.back());
  std::vector<double> total(count);
  double squares = 0;
  for_each_piece(
      networks.count, samples, piece_sizes(shape, count * Index{sizeof(float)}),
      [&](const Piece& piece) {
        const Index slabs = ceil_div(piece.samples, shape.slab());
        const PieceRows targets(y, piece, networks.sizes.back());
        std::vector<float> parts(piece.networks * slabs * count);
        const Buffer<float> on_device(std::ssize(parts));
        const auto jobs = run_piece(
            networks, shape, x, piece, execution, [&](ReluJob& job, Index network, Index first) {
              job.y = targets.at(network, first);
              job.out = on_device.data() + (network * slabs + first / shape.slab()) * count;
            });
        download(std::span(parts), on_device.data());
        const bool ends_network = piece.first_sample + piece.samples == samples;
        for (Index job = 0; job < std::ssize(jobs); ++job) {
          squares += jobs[job].squared_error;
          for (Index i = 0; i < count; ++i) total[i] += parts[job * count + i];
          if (!ends_network || (job + 1) % slabs != 0) continue;
          const Index network = piece.first_network + job / slabs;
          losses[network] = std::exchange(squares, 0) * scale;
          for (Index i = 0; i < count; ++i)
            gradients[network * count + i] = static_cast<float>(std::exchange(total[i], 0) * scale);
        }
      });
}

}  // namespace infocurves::cuda
