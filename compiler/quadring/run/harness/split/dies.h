// Runs each die as a model of its own, on several threads, which meet once in every cycle.
//
// Within a cycle no die depends on another, so no result depends on the thread that steps it. The
// main thread takes over any share that its helper has not begun. If it has to wait long for one
// that has, the cores are busy with other work, and it goes on alone for a while. The helpers
// last as long as the process.
#pragma once

#include <algorithm>
#include <atomic>
#include <chrono>
#include <cstring>
#include <memory>
#include <string>
#include <thread>
#include <vector>

#include "Vlone_die.h"

class Dies {
 public:
  using Inputs = std::remove_reference_t<decltype(Vlone_die::pins_i)>;
  using Outputs = std::remove_reference_t<decltype(Vlone_die::pins_o)>;

  Dies(VerilatedContext* context, int threads) : shares_(std::clamp(threads, 1, DIES)) {
    for (int die = 0; die < DIES; ++die) {
      models_[die] = std::make_unique<Vlone_die>(context, ("die" + std::to_string(die)).c_str());
      models_[die]->eval();
    }
    for (size_t share = 1; share < shares_.size(); ++share) {
      std::thread([this, share] { help(share); }).detach();
    }
  }

  void drive(int die, const void* pins) { std::memcpy(&pins_[die].in, pins, sizeof(Inputs)); }

  void sample(int die, void* pins) const { std::memcpy(pins, &pins_[die].out, sizeof(Outputs)); }

  void step() {
    if (cycles_alone_ > 0) {
      --cycles_alone_;
      for (size_t share = 0; share < shares_.size(); ++share) run(share);
      return;
    }
    for (size_t share = 1; share < shares_.size(); ++share) shares_[share].state = Offered;
    run(0);
    for (size_t share = 1; share < shares_.size(); ++share) {
      if (!take(share)) await(share);
    }
  }

 private:
  using Clock = std::chrono::steady_clock;
  enum State { Done, Offered, Taken };
  static constexpr int kSpins = 100'000;  // about 50 microseconds
  static constexpr std::chrono::microseconds kNap{50};
  // A cycle takes about ten microseconds, so waits come to a twentieth of the time at most.
  static constexpr int kCyclesAlonePerMicrosecond = 2;

  struct alignas(64) Share {
    std::atomic<State> state{Done};
  };

  struct alignas(64) Pins {
    Inputs in{};
    Outputs out{};
  };

  void run(size_t share) {
    const size_t threads = shares_.size();
    for (size_t die = share; die < DIES; die += threads) {
      Vlone_die& model = *models_[die];
      model.pins_i = pins_[die].in;
      for (int level : {0, 1}) {
        model.clk_i = level;
        model.eval();
      }
      pins_[die].out = model.pins_o;
    }
  }

  bool take(size_t share) {
    State expected = Offered;
    std::atomic<State>& state = shares_[share].state;
    if (state != Offered || !state.compare_exchange_strong(expected, Taken)) return false;
    run(share);
    state = Done;
    return true;
  }

  void await(size_t share) {
    const std::atomic<State>& state = shares_[share].state;
    for (int spin = 0; spin < kSpins; ++spin) {
      if (state == Done) return;
    }
    const Clock::time_point start = Clock::now();
    while (state != Done) std::this_thread::sleep_for(kNap);
    const auto waited = std::chrono::duration_cast<std::chrono::microseconds>(Clock::now() - start);
    cycles_alone_ = kCyclesAlonePerMicrosecond * waited.count();
  }

  void help(size_t share) {
    for (int idle = 0;;) {
      if (take(share)) idle = 0;
      else if (idle < kSpins) ++idle;
      else std::this_thread::sleep_for(kNap);
    }
  }

  std::unique_ptr<Vlone_die> models_[DIES];
  Pins pins_[DIES];
  std::vector<Share> shares_;
  alignas(64) long cycles_alone_ = 0;
};
