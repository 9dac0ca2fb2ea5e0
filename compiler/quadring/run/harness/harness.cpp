// Clocks `quadring_ring` and acts as its host, as commands on standard input tell it.
//
// It only moves bits between pipes and pins; quadring.run.rtl decides what they are. Every number
// is a little-endian 32-bit word, and the host's and dies' clocks tick together.
// With SPLIT the dies are models of their own, and the first argument is the number of threads.
//
//   Write n (address data)*n  ->  refused
//   Read address              ->  response data
//   Feed n word*4n            ->  (nothing) queues one frame for the tensor port
//   Expose n (pins count)*n   ->  (nothing) queues one frame for the DVP pins
//   Run limit                 ->  cycle(2) frames_queued n start(2)*n ended; if ended: user n word*4n
//   Trace 0                   ->  n (cycle(2) trace_o(2))*n, since the last, up to a million
//   Spin cycles               ->  beats(2); a bare clock loop on the next frame, to compare Run with
//   Events 0                  ->  n event(8)*n; what probe.sv has reported since the last
//   Record n first(2) last(2) name*n  ->  (nothing) those cycles go into an FST file; needs WAVES
//   Stop 0                    ->  ends the program, and so closes that file
//   Place n base words bandwidth(2) latency word*4n  ->  (nothing) sets up external memory
//   Dump 0                    ->  n word*4n; all of that memory
//
// Run stops early when a frame's result ends, or when the last queued frame has been taken. It
// gives the cycles in which frames started since the last Run, and the last result beat's TUSER.
// Expose holds {VSYNC, HREF, D[7:0]} for `count` periods of PCLK, which runs only in a reset and
// while there is a frame to send, at half the rate of the other clocks. Place's bandwidth is a
// double. Trace gives `external_trace_o` above the 48 bits that four dies' `trace_o` take.
#include <unistd.h>

#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <cstring>
#include <deque>
#include <memory>
#include <utility>
#include <vector>

#include "Vquadring_ring.h"
#include "external_memory.h"
#include "quadring.h"
#include "verilated.h"
#ifdef SPLIT
#include "dies.h"
#endif
#ifdef WAVES
#include "verilated_fst_c.h"
#endif

namespace {

enum Command : uint32_t {
  Write, Read, Feed, Run, Expose, Trace, Spin, Events, Record, Stop, Place, Dump
};

using Words = std::vector<uint32_t>;
constexpr size_t kBeatWords = QUADRING_WORD_BYTES / sizeof(uint32_t);
constexpr int kResetCycles = 8;
constexpr uint64_t kBusTimeout = 50000;  // well beyond the bridge's own time-out
constexpr size_t kMostTraced = 1000000;
constexpr int kExternalTraceShift = 48;
constexpr size_t kPlaceWords = 5;  // before the image

// Standard output is left to the simulator's own messages.
FILE* replies;

// The probes' reports, laid out as quadring.run.diagnosis.EVENT is.
constexpr size_t kEventWords = 4 + kBeatWords;
Words events;
uint64_t event_cycle;

#ifdef SPLIT
Dies* dies;  // never freed, since its threads outlast `main`
void step_dies() { dies->step(); }
#else
// They are part of the ring's own model.
void step_dies() {}
#endif

Words receive(size_t count) {
  Words words(count);
  if (std::fread(words.data(), sizeof(uint32_t), count, stdin) != count) std::exit(0);
  return words;
}

uint32_t receive() { return receive(1)[0]; }

void send(const Words& words) { std::fwrite(words.data(), sizeof(uint32_t), words.size(), replies); }

void send_wide(uint64_t value) { send({uint32_t(value), uint32_t(value >> 32)}); }

class Host {
 public:
  explicit Host(VerilatedContext* context) : ring_(context) {
    ring_.axil_awvalid_i = ring_.axil_wvalid_i = ring_.axil_arvalid_i = ring_.tensor_tvalid_i = 0;
    ring_.axil_bready_i = ring_.axil_rready_i = 1;
    ring_.result_tready_i = 0;
    ring_.axil_wstrb_i = 0xf;
    ring_.dvp_pclk_i = ring_.dvp_vsync_i = ring_.dvp_href_i = ring_.dvp_data_i = 0;
    for (int level : {1, 0, 1}) {
      ring_.rst_ni = level;
      exposure_ = {0, kResetCycles / 2};
      while (!exposure_.empty()) tick([] {});
    }
    // Until the reset, the dies were running on junk.
    trace_.clear();
    events.clear();
  }

  void write(const Words& pairs) {
    const size_t count = pairs.size() / 2;
    size_t addresses = 0, values = 0, responses = 0;
    uint32_t refused = 0;
    for (uint64_t deadline = cycle_ + kBusTimeout; responses < count;) {
      if ((ring_.axil_awvalid_i = addresses < count)) ring_.axil_awaddr_i = pairs[2 * addresses];
      if ((ring_.axil_wvalid_i = values < count)) ring_.axil_wdata_i = pairs[2 * values + 1];
      tick([&] {
        addresses += ring_.axil_awvalid_i && ring_.axil_awready_o;
        values += ring_.axil_wvalid_i && ring_.axil_wready_o;
        if (!ring_.axil_bvalid_o) return;
        ++responses;
        refused += ring_.axil_bresp_o != 0;
        deadline = cycle_ + kBusTimeout;
      });
      check(deadline);
    }
    send({refused});
  }

  void read(uint32_t address) {
    ring_.axil_araddr_i = address;
    bool asked = false;
    Words reply;
    for (const uint64_t deadline = cycle_ + kBusTimeout; reply.empty(); check(deadline)) {
      ring_.axil_arvalid_i = !asked;
      tick([&] {
        asked |= ring_.axil_arready_o;
        if (ring_.axil_rvalid_o) reply = {ring_.axil_rresp_o, ring_.axil_rdata_o};
      });
    }
    send(reply);
  }

  void feed(Words frame) { frames_.push_back(std::move(frame)); }

  void expose(Words pins) {
    if (!exposure_.empty()) fail("the sensor is still sending a frame");
    exposure_ = std::move(pins);
  }

  void place(const Words& request) {
    double bytes_per_cycle;
    std::memcpy(&bytes_per_cycle, &request[2], sizeof(double));
    const size_t image_words = (request.size() - kPlaceWords) / kBeatWords;
    memory_.place(request[0], request[1], request.data() + kPlaceWords, image_words);
    memory_.set_speed(bytes_per_cycle, request[4]);
  }

  void dump_memory() const {
    send({uint32_t(memory_.words().size())});
    std::fwrite(memory_.words().data(), QUADRING_WORD_BYTES, memory_.words().size(), replies);
  }

  void run(uint32_t limit) {
    bool ended = false, starved = false, user = false;
    ring_.result_tready_i = 1;
    for (; limit > 0 && !ended && !starved; --limit) {
      if ((ring_.tensor_tvalid_i = !frames_.empty())) {
        std::memcpy(ring_.tensor_tdata_i.data(), &frames_.front()[fed_], QUADRING_WORD_BYTES);
        ring_.tensor_tlast_i = fed_ + kBeatWords == frames_.front().size();
      }
      const bool exposing = !exposure_.empty();
      tick([&] {
        starved = exposing && exposure_.empty();
        if (ring_.tensor_tvalid_i && ring_.tensor_tready_o) starved = take_beat();
        if (!ring_.result_tvalid_o) return;
        const uint32_t* beat = ring_.result_tdata_o.data();
        result_.insert(result_.end(), beat, beat + kBeatWords);
        ended = ring_.result_tlast_o;
        user = ring_.result_tuser_o;
      });
    }
    ring_.tensor_tvalid_i = ring_.result_tready_i = 0;
    send_wide(cycle_ - 1);
    send({uint32_t(frames_.size() + !exposure_.empty()), uint32_t(starts_.size())});
    for (const uint64_t start : starts_) send_wide(start);
    starts_.clear();
    send({ended});
    if (!ended) return;
    send({user, uint32_t(result_.size() / kBeatWords)});
    send(result_);
    result_.clear();
  }

  void spin(uint32_t cycles) {
    uint64_t beats = 0;
    const Words& frame = frames_.front();
    ring_.result_tready_i = 1;
    for (size_t fed = 0; cycles > 0; --cycles) {
      if ((ring_.tensor_tvalid_i = fed < frame.size())) {
        std::memcpy(ring_.tensor_tdata_i.data(), &frame[fed], QUADRING_WORD_BYTES);
        ring_.tensor_tlast_i = fed + kBeatWords == frame.size();
      }
      ring_.host_clk_i = ring_.die_clk_i = 0;
      memory_.step(ring_, cycle_++);
      ring_.eval();
      fed += ring_.tensor_tready_o * kBeatWords;
      beats += ring_.result_tvalid_o;
      step_dies();
      ring_.host_clk_i = 1;
      ring_.die_clk_i = (1 << DIES) - 1;
      ring_.eval();
    }
    send_wide(beats);
  }

  void trace() {
    send({uint32_t(trace_.size())});
    for (const auto& [cycle, pins] : trace_) {
      send_wide(cycle);
      send_wide(pins);
    }
    trace_.clear();
  }

#ifdef WAVES
  void record(const Words& request) {
    first_recorded_ = request[0] | uint64_t(request[1]) << 32;
    last_recorded_ = request[2] | uint64_t(request[3]) << 32;
    ring_.trace(&waves_, 99);
    waves_.open(reinterpret_cast<const char*>(&request[4]));
  }

  ~Host() { waves_.close(); }

 private:
  // A cycle takes ten units of time, and its rising edge is at the fifth.
  void dump(int half) {
    if (!waves_.isOpen() || cycle_ < first_recorded_) return;
    waves_.dump(10 * cycle_ + 5 * half);
    if (half && cycle_ >= last_recorded_) waves_.close();
  }

  VerilatedFstC waves_;
  uint64_t first_recorded_ = 0, last_recorded_ = 0;
#else
  void record(const Words&) { fail("this build records no waves"); }

 private:
  void dump(int) {}
#endif

  // `sample` sees the pins as the rising edge will.
  template <typename Sample>
  void tick(Sample sample) {
    ring_.host_clk_i = ring_.die_clk_i = 0;
    if (!exposure_.empty()) step_sensor();
    memory_.step(ring_, cycle_);
    ring_.eval();
    dump(0);
    sample();
    step_dies();
    ring_.host_clk_i = 1;
    ring_.die_clk_i = (1 << DIES) - 1;
    event_cycle = cycle_;
    ring_.eval();
    dump(1);
    const uint64_t pins = ring_.trace_o | uint64_t(ring_.external_trace_o) << kExternalTraceShift;
    if (pins && ring_.rst_ni && trace_.size() < kMostTraced) trace_.push_back({cycle_, pins});
    ++cycle_;
  }

  // The pins change as PCLK falls. A camera frame starts with its VSYNC.
  void step_sensor() {
    ring_.dvp_pclk_i = !ring_.dvp_pclk_i;
    if (ring_.dvp_pclk_i) return;
    const uint32_t pins = exposure_[exposed_];
    if ((pins >> 9) && !ring_.dvp_vsync_i) starts_.push_back(cycle_);
    ring_.dvp_vsync_i = pins >> 9;
    ring_.dvp_href_i = pins >> 8 & 1;
    ring_.dvp_data_i = pins & 0xff;
    if (--exposure_[exposed_ + 1] == 0) exposed_ += 2;
    if (exposed_ < exposure_.size()) return;
    exposure_.clear();
    exposed_ = 0;
  }

  // True if that was the last beat queued.
  bool take_beat() {
    if (fed_ == 0) starts_.push_back(cycle_);
    fed_ += kBeatWords;
    if (fed_ < frames_.front().size()) return false;
    fed_ = 0;
    frames_.pop_front();
    return frames_.empty();
  }

  void check(uint64_t deadline) const {
    if (cycle_ > deadline) fail("the AXI4-Lite port does not answer");
  }

  [[noreturn]] static void fail(const char* why) {
    std::fprintf(stderr, "%s\n", why);
    std::exit(1);
  }

  Vquadring_ring ring_;
  ExternalMemory memory_;
  uint64_t cycle_ = 0;
  std::deque<Words> frames_;
  size_t fed_ = 0;
  Words exposure_;
  size_t exposed_ = 0;
  std::vector<uint64_t> starts_;
  Words result_;
  std::vector<std::pair<uint64_t, uint64_t>> trace_;
};

}  // namespace

extern "C" void quadring_event(int die, int kind, int unit, int address, const uint32_t* word) {
  const uint32_t source = die | kind << 8 | unit << 16;
  events.insert(events.end(), {uint32_t(event_cycle), uint32_t(event_cycle >> 32)});
  events.insert(events.end(), {source, uint32_t(address)});
  events.insert(events.end(), word, word + kBeatWords);
}

#ifdef SPLIT
extern "C" void quadring_drive_die(int die, const uint32_t* pins) { dies->drive(die, pins); }
extern "C" void quadring_sample_die(int die, uint32_t* pins) { dies->sample(die, pins); }
#endif

int main(int argc, char** argv) {
  replies = fdopen(dup(STDOUT_FILENO), "wb");
  dup2(STDERR_FILENO, STDOUT_FILENO);
  VerilatedContext context;
  context.commandArgs(argc, argv);
#ifdef WAVES
  context.traceEverOn(true);
#endif
#ifdef SPLIT
  dies = new Dies(&context, std::atoi(argv[1]));
#endif
  auto host = std::make_unique<Host>(&context);
  for (;; std::fflush(replies)) {
    const uint32_t command = receive(), argument = receive();
    switch (command) {
      case Write: host->write(receive(2 * size_t(argument))); break;
      case Read: host->read(argument); break;
      case Feed: host->feed(receive(kBeatWords * argument)); break;
      case Run: host->run(argument); break;
      case Expose: host->expose(receive(2 * size_t(argument))); break;
      case Trace: host->trace(); break;
      case Spin: host->spin(argument); break;
      case Events:
        send({uint32_t(events.size() / kEventWords)});
        send(std::exchange(events, {}));
        break;
      case Record: host->record(receive(4 + size_t(argument))); break;
      case Place: host->place(receive(kPlaceWords + kBeatWords * argument)); break;
      case Dump: host->dump_memory(); break;
      case Stop: return 0;
      default: return 1;
    }
  }
}
