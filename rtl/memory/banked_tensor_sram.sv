// A die's unified SRAM: 16 word-interleaved banks, each with one read and one write port.
//
// Of the ports that want one bank in a cycle, the lowest-numbered is granted, in that cycle; reads
// and writes never conflict with each other. Read data follows its grant by SramReadLatency cycles,
// and shows every write granted before it. Writes must be below Banks * BankDepth; a read that is
// not returns junk, and `stray_read_o` pulses in the cycle after its grant. Reset drops reads in
// flight and the writes granted in the cycle before it, and keeps the contents.
//
// Each word is stored with the check bits of `secded_pkg`. One with a flipped bit comes out right,
// with `read_corrected_o`, and stays wrong in the RAM. One with two comes with `read_lost_o`.
`default_nettype none

module banked_tensor_sram
  import quadring_pkg::*, secded_pkg::*;
#(
  parameter int unsigned BankDepth  = 64,  // words in a bank; any number from 2
  parameter int unsigned ReadPorts  = 3,   // in falling priority
  parameter int unsigned WritePorts = 2    // in falling priority
) (
  input  wire                                    clk_i,
  input  wire                                    rst_ni,
  input  wire  [ReadPorts-1:0]                   read_req_i,
  input  wire  [ReadPorts-1:0][AddressBits-1:0]  read_addr_i,
  output logic [ReadPorts-1:0]                   read_gnt_o,
  output logic [ReadPorts-1:0]                   read_rvalid_o,
  output logic [ReadPorts-1:0][WordBits-1:0]     read_rdata_o,
  output logic [ReadPorts-1:0]                   read_corrected_o,
  output logic [ReadPorts-1:0]                   read_lost_o,
  output logic                                   stray_read_o,
  input  wire  [WritePorts-1:0]                  write_req_i,
  input  wire  [WritePorts-1:0][AddressBits-1:0] write_addr_i,
  input  wire  [WritePorts-1:0][WordBits-1:0]    write_wdata_i,
  output logic [WritePorts-1:0]                  write_gnt_o
);

  localparam int unsigned BankBits  = $clog2(Banks);
  localparam int unsigned IndexBits = $clog2(BankDepth);
  localparam int unsigned PortBits  = WritePorts > 1 ? $clog2(WritePorts) : 1;

  if (BankDepth < 2 || BankBits + IndexBits > AddressBits) begin : gen_bad_depth
    $error("banked_tensor_sram: BankDepth does not fit the address");
  end

  logic [ReadPorts-1:0][Banks-1:0]  read_wish;
  logic [WritePorts-1:0][Banks-1:0] write_wish;
  logic [Banks-1:0] read_banks, write_banks, bank_read_q, bank_fetched_q, bank_write_q;
  logic [Banks-1:0][IndexBits-1:0] bank_read_index_q, bank_write_index_q;
  logic [Banks-1:0][PortBits-1:0] bank_writer_q;

  for (genvar port = 0; port < ReadPorts; port++) begin : gen_read_wish
    assign read_wish[port] = read_req_i[port] ? Banks'(1) << read_addr_i[port][BankBits-1:0] : '0;
  end
  for (genvar port = 0; port < WritePorts; port++) begin : gen_write_wish
    assign write_wish[port] =
        write_req_i[port] ? Banks'(1) << write_addr_i[port][BankBits-1:0] : '0;

    quadring_assert u_assert_write_in_range (
      .clk_i, .rst_ni, .holds_i(!write_req_i[port] || 32'(write_addr_i[port]) < Banks * BankDepth)
    );
  end

  always_comb begin
    read_banks = '0;
    for (int port = 0; port < ReadPorts; port++) begin
      read_gnt_o[port] = |(read_wish[port] & ~read_banks);
      read_banks |= read_wish[port];
    end
  end

  always_comb begin
    write_banks = '0;
    for (int port = 0; port < WritePorts; port++) begin
      write_gnt_o[port] = |(write_wish[port] & ~write_banks);
      write_banks |= write_wish[port];
    end
  end

  always_ff @(posedge clk_i) begin
    logic [AddressBits-1:0] address;
    for (int port = 0; port < ReadPorts; port++) begin
      if (read_gnt_o[port]) begin
        address = read_addr_i[port];
        bank_read_index_q[address[BankBits-1:0]] <= IndexBits'(address >> BankBits);
      end
    end
    for (int port = 0; port < WritePorts; port++) begin
      if (write_gnt_o[port]) begin
        address = write_addr_i[port];
        bank_write_index_q[address[BankBits-1:0]] <= IndexBits'(address >> BankBits);
        bank_writer_q[address[BankBits-1:0]]      <= PortBits'(port);
      end
    end
  end

  logic [ReadPorts-1:0] addressed_q, fetched_q, crossing_q;

  always_ff @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni) begin
      bank_read_q   <= '0;
      bank_write_q  <= '0;
      addressed_q   <= '0;
      fetched_q     <= '0;
      crossing_q    <= '0;
      read_rvalid_o <= '0;
      stray_read_o  <= 1'b0;
    end else begin
      bank_read_q   <= read_banks;
      bank_write_q  <= write_banks;
      addressed_q   <= read_gnt_o;
      fetched_q     <= addressed_q;
      crossing_q    <= fetched_q;
      read_rvalid_o <= crossing_q;
      stray_read_o  <= 1'b0;
      for (int port = 0; port < ReadPorts; port++) begin
        if (read_gnt_o[port] && 32'(read_addr_i[port]) >= Banks * BankDepth) stray_read_o <= 1'b1;
      end
    end
  end

  logic [ReadPorts-1:0][BankBits-1:0] wanted_bank;
  logic [ReadPorts-1:0][BankBits-1:0] addressed_bank_q, fetched_bank_q, crossing_bank_q;

  for (genvar port = 0; port < ReadPorts; port++) begin : gen_wanted
    assign wanted_bank[port] = read_addr_i[port][BankBits-1:0];
  end

  always_ff @(posedge clk_i) begin
    {crossing_bank_q, fetched_bank_q, addressed_bank_q} <=
        {fetched_bank_q, addressed_bank_q, wanted_bank};
    bank_fetched_q <= bank_read_q;
  end

  // Each slice holds a quarter of every word. The first three share its check bits.

  localparam int unsigned Slices = 4, DataBits = WordBits / Slices, CheckBits = SramCheckBits / 3;

  logic [SramCheckBits-1:0] write_checks[WritePorts];
  wire  [SramCheckBits-1:0] read_checks[ReadPorts];
  wire  [WordBits-1:0]      read_words[ReadPorts];

  for (genvar port = 0; port < WritePorts; port++) begin : gen_encoder
    logic [SramCheckBits-1:0] checks;

    always_comb begin
      checks = '0;
      if (write_req_i[port]) checks = check_bits(write_wdata_i[port]);
    end

    assign write_checks[port] = checks;
  end

  for (genvar slice = 0; slice < Slices; slice++) begin : gen_slice
    localparam int unsigned Width = DataBits + (slice < 3 ? CheckBits : 0);

    logic [WritePorts-1:0][Width-1:0] written;
    logic [ReadPorts-1:0][Width-1:0] read;

    for (genvar port = 0; port < WritePorts; port++) begin : gen_write
      assign written[port] = Width'({write_checks[port] >> CheckBits * slice,
                                     write_wdata_i[port][DataBits*slice+:DataBits]});
    end

    for (genvar port = 0; port < ReadPorts; port++) begin : gen_read
      assign read_words[port][DataBits*slice+:DataBits] = read[port][DataBits-1:0];
      if (Width > DataBits) begin : gen_checks
        assign read_checks[port][CheckBits*slice+:CheckBits] = read[port][Width-1:DataBits];
      end
    end

    sram_slice #(
      .Width(Width), .BankDepth(BankDepth), .ReadPorts(ReadPorts), .WritePorts(WritePorts)
    ) u_slice (
      .clk_i, .offered_i(write_req_i), .write_data_i(written),
      .write_i(bank_write_q), .write_index_i(bank_write_index_q), .writer_i(bank_writer_q),
      .read_i(bank_read_q), .read_index_i(bank_read_index_q), .fetched_i(bank_fetched_q),
      .take_i(crossing_q), .bank_i(crossing_bank_q), .read_data_o(read)
    );
  end

  for (genvar port = 0; port < ReadPorts; port++) begin : gen_decoder
    logic [SramCheckBits-1:0] syndrome;
    logic [WordBits-1:0] word, flip;
    logic [SramCheckBits-1:0] checks;
    logic is_valid;

    assign is_valid = read_rvalid_o[port];
    assign checks   = read_checks[port];
    assign word     = read_words[port];

    always_comb begin
      syndrome = '0;
      flip     = '0;
      if (is_valid) syndrome = checks ^ check_bits(word);
      if (syndrome != '0) flip = flipped_bit(syndrome);
    end

    assign read_rdata_o[port]     = word ^ flip;
    assign read_corrected_o[port] = ^syndrome;
    assign read_lost_o[port]      = !(^syndrome) && syndrome != '0;
  end

endmodule
