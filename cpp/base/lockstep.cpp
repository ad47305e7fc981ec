#include "base/lockstep.hpp"

#include <condition_variable>
#include <exception>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

namespace infocurves::lockstep {
namespace {

using Lane = std::ptrdiff_t;

struct Abandoned : std::exception {};

// Each job has a thread, for its stack. The caller has the last lane.
class Turns {
 public:
  explicit Turns(Lane count) : caller_(count), wakes_(count + 1), is_live_(count), turn_(count) {}

  void run(const std::function<void(Lane)>& job);

  void wait_for_others(Lane own) { pass(own, next(own)); }
  void on_caller(Lane own, const std::function<void()>& call) {
    request_ = {&call, own};
    pass(own, caller_);
  }

 private:
  struct Request {
    const std::function<void()>* call = nullptr;
    Lane from = 0;
  };

  [[nodiscard]] Lane next(Lane own) const {
    for (Lane step = 1; step <= caller_; ++step) {
      if (const Lane other = (own + step) % caller_; is_live_[other]) return other;
    }
    return caller_;
  }
  void give(Lane to) {
    {
      const std::lock_guard lock(mutex_);
      turn_ = to;
    }
    wakes_[to].notify_one();
  }
  void await(Lane own) {
    std::unique_lock lock(mutex_);
    wakes_[own].wait(lock, [&] { return turn_ == own; });
    if (failure_ && own != caller_) throw Abandoned{};
  }
  void pass(Lane own, Lane to) {
    give(to);
    await(own);
  }
  // A failure stays here until the caller throws it, since only the caller may destroy Python's.
  void attempt(const std::function<void()>& work) {
    try {
      work();
    } catch (...) {
      if (!failure_) failure_ = std::current_exception();
    }
  }

  Lane caller_;
  std::mutex mutex_;
  std::vector<std::condition_variable> wakes_;
  std::vector<bool> is_live_;
  Lane turn_;
  Request request_;
  std::exception_ptr failure_;
};

struct Place {
  Turns* turns = nullptr;
  Lane lane = 0;
};

Place& own_place() {
  thread_local Place place;
  return place;
}

void Turns::run(const std::function<void(Lane)>& job) {
  const auto take_turns = [&](Lane own) {
    own_place() = {this, own};
    attempt([&] {
      await(own);
      job(own);
    });
    is_live_[own] = false;
    give(next(own));
  };
  std::vector<std::thread> threads;
  attempt([&] {
    for (Lane own = 0; own < caller_; ++own) {
      threads.emplace_back(take_turns, own);
      is_live_[own] = true;
    }
  });
  pass(caller_, next(caller_ - 1));
  while (request_.call != nullptr) {
    const Request request = std::exchange(request_, {});
    attempt(*request.call);
    pass(caller_, request.from);
  }
  for (std::thread& thread : threads) thread.join();
  if (failure_) std::rethrow_exception(failure_);
}

}  // namespace

void run(Lane count, const std::function<void(Lane)>& job) { Turns(count).run(job); }

Lane lane() { return own_place().lane; }

void wait_for_others() {
  if (const auto [turns, own] = own_place(); turns != nullptr) turns->wait_for_others(own);
}

void on_caller(const std::function<void()>& call) {
  const auto [turns, own] = own_place();
  turns != nullptr ? turns->on_caller(own, call) : call();
}

}  // namespace infocurves::lockstep
