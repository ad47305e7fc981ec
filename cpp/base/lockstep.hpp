// Jobs that take turns, so that they can pool their calls into a user's code.
#pragma once

#include <cstddef>
#include <functional>

namespace infocurves::lockstep {

// Runs job(0) to job(count - 1). Only one moves at a time, in a fixed order, so they may share
// anything. The first exception ends them all.
void run(std::ptrdiff_t count, const std::function<void(std::ptrdiff_t)>& job);

// The rest may also be called outside a job.

// The running job's number, or 0.
std::ptrdiff_t lane();
// Lets every other job move until it waits here too, or ends.
void wait_for_others();
// Runs it on the thread that called run().
void on_caller(const std::function<void()>& call);

}  // namespace infocurves::lockstep
