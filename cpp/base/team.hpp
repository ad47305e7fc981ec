// Threads that serve one trial. They stay up between rounds of work, which may be microseconds
// long.
#pragma once

#include <atomic>
#include <cstddef>
#include <exception>
#include <functional>
#include <mutex>
#include <thread>
#include <vector>

namespace infocurves {

class Team {
 public:
  // `member` is below size(), and no two jobs run at once with the same.
  using Job = std::function<void(std::ptrdiff_t index, int member)>;

  explicit Team(int size = 1);
  ~Team() { dismiss(); }
  Team(const Team&) = delete;
  Team& operator=(const Team&) = delete;

  [[nodiscard]] int size() const { return static_cast<int>(helpers_.size()) + 1; }

  // Runs jobs 0 to count - 1, with the caller as member 0, and rethrows the first exception.
  // A job must not call it.
  void run(std::ptrdiff_t count, const Job& job);

 private:
  void serve(int member);
  void work(int member);
  void dismiss();

  const Job* job_ = nullptr;  // null tells the helpers to leave
  std::ptrdiff_t count_ = 0;
  std::atomic<std::ptrdiff_t> next_{0};
  std::atomic<int> round_{0};
  std::atomic<int> busy_{0};
  std::mutex failing_;
  std::exception_ptr failure_;
  std::vector<std::thread> helpers_;
};

}  // namespace infocurves
