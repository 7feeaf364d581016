// For a program that is built both stock and guarded, and whose figures scripts/bench compares.
#pragma once

#include "../../examples/check.h"
#include <algorithm>
#include <chrono>
#include <cstdio>
#include <string>
#include <vector>

inline void figure(const std::string &title, double value) {
  printf("figure %.3f %s\n", value, title.c_str());
  fflush(stdout);
}

inline double median(std::vector<double> samples) {
  std::sort(samples.begin(), samples.end());
  return samples[samples.size() / 2];
}

template <class Work> double microseconds(Work work) {
  auto start = std::chrono::steady_clock::now();
  work();
  std::chrono::duration<double, std::micro> elapsed = std::chrono::steady_clock::now() - start;
  return elapsed.count();
}

// The median of 15 rounds, in microseconds from the start of `queue()` until the device is done.
template <class Queue> double untilDone(Queue queue) {
  std::vector<double> rounds(15);
  for (double &round : rounds)
    round = microseconds([&] {
      queue();
      CHECK(cudaDeviceSynchronize());
    });
  return median(rounds);
}

struct Cost {
  // Microseconds for a step: of the host in the call under test, and until the device is done.
  double host, done;
};

// `step(i)` queues some work, and returns the microseconds that count as the host's.
template <class Step> Cost costOf(Step step) {
  // Few enough steps that the driver's queue never fills.
  constexpr int kSteps = 100, kRounds = 21, kLeastRounds = 3;
  constexpr double kPatience = 3e5;
  std::vector<double> host, done;
  double spent = 0;
  for (int round = 0; round < kRounds && (round < kLeastRounds || spent < kPatience); ++round) {
    double inCalls = 0, whole = microseconds([&] {
                          for (int i = 0; i < kSteps; ++i) inCalls += step(round * kSteps + i);
                          CHECK(cudaDeviceSynchronize());
                        });
    host.push_back(inCalls / kSteps);
    done.push_back(whole / kSteps);
    spent += whole;
  }
  CHECK(cudaGetLastError());
  return {median(host), median(done)};
}

inline void figures(const std::string &title, Cost cost) {
  figure(title + ": to queue, µs", cost.host);
  figure(title + ": until done, µs", cost.done);
}
