// Runs one OASM program on `oasm_sequencer` alone, as if every UOP issued and every slave armed.
//
// Usage: sequencer CYCLES CHANGES < words. It prints `cycle levels` for each change of the pins, with
// cycle 0 that of the first instruction, and then `ended status`. It stops at either limit.
#include <cstdint>
#include <cstdio>
#include <cstdlib>

#include "Voasm_sequencer.h"
#include "quadring.h"
#include "verilated.h"

int main(int, char** argv) {
  const uint64_t cycles = std::strtoull(argv[1], nullptr, 10);
  uint64_t changes_left = std::strtoull(argv[2], nullptr, 10);
  Voasm_sequencer core;
  const auto tick = [&] {
    for (int level : {0, 1}) {
      core.clk_i = level;
      core.eval();
    }
  };

  core.rst_ni = core.keep_pins_i = core.triggers_i = core.ram_i = core.load_index_i = 0;
  core.start_i = core.load_valid_i = core.awaited_i = 1;
  core.unheard_i = 0;
  core.engines_i = ENGINES;
  core.armed_i = DIES;
  for (; std::fread(&core.load_word_i, sizeof(uint32_t), 1, stdin) == 1; ++core.load_index_i) tick();
  core.load_valid_i = 0;
  core.rst_ni = 1;
  while (!(core.status_o & QUADRING_SEQUENCER_STATUS_STARTED_MASK)) tick();

  constexpr uint32_t kEnded = QUADRING_SEQUENCER_STATUS_WAITING_MASK | 1u;  // or halted
  uint32_t levels = 0;
  for (uint64_t cycle = 0; cycle < cycles && changes_left > 0; ++cycle, tick()) {
    if (core.ttl_o != levels) {
      levels = core.ttl_o;
      --changes_left;
      std::printf("%llu %u\n", static_cast<unsigned long long>(cycle), levels);
    }
    if (core.status_o & kEnded) {
      std::printf("1 %u\n", core.status_o);
      return 0;
    }
  }
  std::printf("0 %u\n", core.status_o);
}
