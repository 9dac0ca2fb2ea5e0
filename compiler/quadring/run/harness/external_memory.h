// One memory behind the AXI4 ports of all dies, with a bandwidth and a latency for each port.
//
// A read takes its words as its address arrives, and a write lands only with its response. Those
// are the earliest and the latest moments that AXI allows, so a missing wait shows as wrong data.
#pragma once

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <deque>
#include <random>
#include <vector>

#include "Vquadring_ring.h"
#include "quadring.h"

class ExternalMemory {
 public:
  static constexpr size_t kWordBytes = QUADRING_WORD_BYTES;
  using Word = std::array<uint8_t, kWordBytes>;

  // The words from byte address `base` on are the image and then junk. Others answer DECERR.
  void place(uint32_t base, size_t words, const void* image, size_t image_words) {
    base_ = base;
    words_.resize(std::max(words, image_words));
    std::memcpy(words_.data(), image, image_words * kWordBytes);
    std::mt19937_64 junk;
    for (size_t at = image_words; at < words_.size(); ++at) {
      const uint64_t halves[] = {junk(), junk()};
      std::memcpy(&words_[at], halves, kWordBytes);
    }
  }

  void set_speed(double bytes_per_cycle, uint32_t latency) {
    bytes_per_cycle_ = bytes_per_cycle;
    latency_ = latency;
  }

  const std::vector<Word>& words() const { return words_; }

  // Drives the inputs for the next rising edge. A die's outputs depend on none of them, so it is
  // already known what that edge will transfer. Until there is a memory, nothing is answered.
  void step(Vquadring_ring& ring, uint64_t cycle) {
    ring.axi_arready_i = ring.axi_awready_i = words_.empty() ? 0 : (1 << DIES) - 1;
    ring.axi_rvalid_i = ring.axi_rlast_i = ring.axi_rresp_i = 0;
    ring.axi_wready_i = ring.axi_bvalid_i = ring.axi_bresp_i = 0;
    for (int die = 0; die < DIES && !words_.empty(); ++die) {
      take_addresses(ring, die, cycle);
      share_bandwidth(ring, die, cycle);
      give_beat(ring, die);
      answer_write(ring, die, cycle);
    }
  }

 private:
  static constexpr int kDecodeError = 3;

  struct Beat {
    Word word;
    uint64_t due;
    bool is_last, has_failed;
  };

  struct Write {
    uint32_t address;
    size_t beats;
    std::vector<std::pair<Word, uint16_t>> data;  // with the strobes
    uint64_t due = UINT64_MAX;
  };

  struct Port {
    std::deque<Beat> beats;
    std::deque<Write> filling, filled;
    double credit = 0;
    bool offers_beat = false, write_is_next = false;
  };

  // Verilator keeps a packed array as little-endian bytes, whatever its width.
  template <typename Lane, typename Pins>
  static Lane lane(const Pins& pins, int die) {
    Lane value;
    std::memcpy(&value, reinterpret_cast<const char*>(&pins) + die * sizeof(Lane), sizeof(Lane));
    return value;
  }

  Word* find(uint32_t address, size_t beat) {
    const size_t at = (address - base_) / kWordBytes + beat;
    return address >= base_ && at < words_.size() ? &words_[at] : nullptr;
  }

  void take_addresses(const Vquadring_ring& ring, int die, uint64_t cycle) {
    Port& port = ports_[die];
    if (ring.axi_arvalid_o >> die & 1) {
      const size_t last = lane<uint8_t>(ring.axi_arlen_o, die);
      for (size_t beat = 0; beat <= last; ++beat) {
        const Word* word = find(lane<uint32_t>(ring.axi_araddr_o, die), beat);
        port.beats.push_back({word ? *word : Word{}, cycle + latency_, beat == last, !word});
      }
    }
    if (ring.axi_awvalid_o >> die & 1) {
      const size_t beats = lane<uint8_t>(ring.axi_awlen_o, die) + 1;
      port.filling.push_back({lane<uint32_t>(ring.axi_awaddr_o, die), beats, {}});
    }
  }

  // Reads and writes take turns. An idle port saves up for one beat and no more.
  void share_bandwidth(Vquadring_ring& ring, int die, uint64_t cycle) {
    Port& port = ports_[die];
    port.credit = std::min<double>(port.credit, kWordBytes) + bytes_per_cycle_;
    const bool reads = !port.offers_beat && !port.beats.empty() && port.beats.front().due <= cycle;
    const bool writes = !port.filling.empty() && (ring.axi_wvalid_o >> die & 1);
    for (const bool is_write : {port.write_is_next, !port.write_is_next}) {
      if (!(is_write ? writes : reads) || port.credit < kWordBytes) continue;
      port.credit -= kWordBytes;
      port.write_is_next = !is_write;
      if (is_write) take_beat(ring, die, cycle);
      else port.offers_beat = true;
    }
  }

  void take_beat(Vquadring_ring& ring, int die, uint64_t cycle) {
    Port& port = ports_[die];
    Write& write = port.filling.front();
    ring.axi_wready_i |= 1 << die;
    const auto strobes = lane<uint16_t>(ring.axi_wstrb_o, die);
    write.data.push_back({lane<Word>(ring.axi_wdata_o, die), strobes});
    if (write.data.size() < write.beats) return;
    write.due = cycle + latency_;
    port.filled.push_back(std::move(write));
    port.filling.pop_front();
  }

  void give_beat(Vquadring_ring& ring, int die) {
    Port& port = ports_[die];
    if (!port.offers_beat) return;
    const Beat& beat = port.beats.front();
    ring.axi_rvalid_i |= 1 << die;
    ring.axi_rlast_i |= beat.is_last << die;
    ring.axi_rresp_i |= (beat.has_failed ? kDecodeError : 0) << 2 * die;
    std::memcpy(&ring.axi_rdata_i[die * kWordBytes / sizeof(EData)], &beat.word, kWordBytes);
    if (!(ring.axi_rready_o >> die & 1)) return;
    port.offers_beat = false;
    port.beats.pop_front();
  }

  void answer_write(Vquadring_ring& ring, int die, uint64_t cycle) {
    Port& port = ports_[die];
    if (port.filled.empty() || port.filled.front().due > cycle) return;
    const Write& write = port.filled.front();
    ring.axi_bvalid_i |= 1 << die;
    for (size_t beat = 0; beat < write.beats; ++beat) {
      const auto& [data, strobes] = write.data[beat];
      Word* word = find(write.address, beat);
      if (!word) ring.axi_bresp_i |= kDecodeError << 2 * die;
      for (size_t byte = 0; word && byte < kWordBytes; ++byte) {
        if (strobes >> byte & 1) (*word)[byte] = data[byte];
      }
    }
    if (ring.axi_bready_o >> die & 1) port.filled.pop_front();
  }

  std::vector<Word> words_;
  uint32_t base_ = 0, latency_ = 1;
  double bytes_per_cycle_ = kWordBytes;
  Port ports_[DIES];
};
