// Assembles the host's 32-bit words into entries of a die's memories, and keeps their CRC-32C.
//
// The CRC takes a byte a cycle, so `busy_o` is high for three cycles after a word; neither a word
// nor a pointer may come then, and `pointer_o` and `crc_o` are up to date once it falls. An entry
// leaves in the cycle after its last word, in the low bits of `load_data_o` with zeros above. Reset
// points at the first SRAM word.
`default_nettype none

module host_loader import quadring_pkg::*; #(
  parameter int unsigned BankDepth   = DefaultBankDepth,    // words in an SRAM bank
  parameter int unsigned UopDepth    = DefaultUopDepth,     // entries of UOP RAM
  parameter int unsigned Descriptors = DefaultDescriptors,  // entries of the descriptor bank
  parameter int unsigned OasmWords   = DefaultOasmWords     // entries of OASM RAM
) (
  input  wire                    clk_i,
  input  wire                    rst_ni,
  input  wire                    pointer_valid_i,  // also restarts the CRC and the entry
  input  wire load_pointer_t     pointer_i,
  input  wire                    word_valid_i,     // only while `in_range_o`
  input  wire [31:0]             word_i,
  output logic                   busy_o,
  output logic                   in_range_o,
  output load_pointer_t          pointer_o,
  output logic [31:0]            crc_o,
  output logic                   load_valid_o,
  output logic [1:0]             load_target_o,
  output logic [AddressBits-1:0] load_entry_o,
  output logic [LoadBits-1:0]    load_data_o
);

  localparam int unsigned IndexBits = $clog2(LoadBits / 32);

  logic [IndexBits-1:0] index_q, last_index;
  logic [31:0]          entries;
  logic [23:0]          bytes_q;
  logic [1:0]           bytes_left_q;

  always_comb begin
    case (load_target_o)
      LoadTargetSram: begin
        entries    = Banks * BankDepth;
        last_index = IndexBits'(SramEntryWords - 1);
      end
      LoadTargetUop: begin
        entries    = UopDepth;
        last_index = IndexBits'(UopEntryWords - 1);
      end
      LoadTargetDescriptor: begin
        entries    = Descriptors;
        last_index = IndexBits'(DescriptorEntryWords - 1);
      end
      default: begin
        entries    = OasmWords;
        last_index = IndexBits'(OasmEntryWords - 1);
      end
    endcase
  end

  assign busy_o           = bytes_left_q != '0;
  assign in_range_o       = 32'(load_entry_o) < entries;
  assign pointer_o.target = load_target_o;
  assign pointer_o.entry  = load_entry_o;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      load_valid_o  <= 1'b0;
      load_target_o <= LoadTargetSram;
      load_entry_o  <= '0;
      index_q       <= '0;
      bytes_left_q  <= '0;
    end else if (pointer_valid_i) begin
      load_target_o <= pointer_i.target;
      load_entry_o  <= pointer_i.entry;
      index_q       <= '0;
    end else if (word_valid_i) begin
      load_valid_o <= index_q == last_index;
      index_q      <= index_q == last_index ? '0 : index_q + 1'b1;
      bytes_left_q <= 2'd3;
    end else if (busy_o) begin
      load_valid_o <= 1'b0;
      bytes_left_q <= bytes_left_q - 1'b1;
      if (load_valid_o) load_entry_o <= load_entry_o + 1'b1;
    end
  end

  always_ff @(posedge clk_i) begin
    if (word_valid_i) begin
      for (int i = 0; i < LoadBits / 32; i++) begin
        if (index_q == IndexBits'(i)) load_data_o[32*i+:32] <= word_i;
        else if (index_q == '0) load_data_o[32*i+:32] <= '0;
      end
      bytes_q <= word_i[31:8];
    end else if (busy_o) begin
      bytes_q <= bytes_q >> 8;
    end
  end

  d2d_crc32c_stream u_crc (
    .clk_i,
    .rst_ni,
    .clear_i(pointer_valid_i),
    .valid_i(word_valid_i || busy_o),
    .data_i (busy_o ? bytes_q[7:0] : word_i[7:0]),
    .crc_o
  );

  quadring_assert u_assert_word_in_range (.clk_i, .rst_ni, .holds_i(!word_valid_i || in_range_o));
  quadring_assert u_assert_not_while_busy (
    .clk_i, .rst_ni, .holds_i(!busy_o || !(word_valid_i || pointer_valid_i))
  );

endmodule
