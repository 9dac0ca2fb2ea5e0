// Each SRAM bank goes to the first port that wants it, and is steered to that port's word.
//
// One port of each kind, any, is followed.
`default_nettype none

module sram_arbiter_proof import quadring_pkg::*; #(
  parameter int unsigned Readers = 10, Writers = 5, BankDepth = 4
) (
  input wire                                clk_i,
  input wire [3:0]                          reader_i, writer_i,
  input wire [Readers-1:0]                  read_req_i,
  input wire [Readers-1:0][AddressBits-1:0] read_addr_i,
  input wire [Writers-1:0]                  write_req_i,
  input wire [Writers-1:0][AddressBits-1:0] write_addr_i
);

  wire rst_ni;
  first_cycle_reset reset (.clk_i, .rst_no(rst_ni));

  logic [Readers-1:0] read_gnt_o, read_rvalid_o;
  logic [Writers-1:0] write_gnt_o;

  banked_tensor_sram #(.BankDepth(BankDepth), .ReadPorts(Readers), .WritePorts(Writers)) dut (
    .*, .write_wdata_i('0), .read_rdata_o(), .read_corrected_o(), .read_lost_o(), .stray_read_o()
  );

  typedef struct packed {
    logic       granted;
    logic [3:0] port;
    logic [1:0] index;
    logic [3:0] bank;
  } access_t;

  access_t read_q, write_q;
  logic [SramReadLatency-1:0][Readers-1:0] granted_q;
  logic read_is_first, write_is_first;

  always_comb begin
    read_is_first  = read_req_i[reader_i];
    write_is_first = write_req_i[writer_i];
    for (int port = 0; port < Readers; port++) begin
      if (port < reader_i && read_req_i[port]
          && read_addr_i[port][3:0] == read_addr_i[reader_i][3:0]) read_is_first = 1'b0;
    end
    for (int port = 0; port < Writers; port++) begin
      if (port < writer_i && write_req_i[port]
          && write_addr_i[port][3:0] == write_addr_i[writer_i][3:0]) write_is_first = 1'b0;
    end
  end

  always_ff @(posedge clk_i) begin
    read_q    <= {rst_ni && read_gnt_o[reader_i], reader_i, read_addr_i[reader_i][5:0]};
    write_q   <= {rst_ni && write_gnt_o[writer_i], writer_i, write_addr_i[writer_i][5:0]};
    granted_q <= rst_ni ? {granted_q[SramReadLatency-2:0], read_gnt_o} : '0;
  end

  always_comb begin
    ports_exist: assume (reader_i < Readers && writer_i < Writers);
    for (int port = 0; port < Writers; port++) assume (write_addr_i[port] < Banks * BankDepth);
    if (rst_ni) begin
      first_reader_wins: assert (read_gnt_o[reader_i] == read_is_first);
      first_writer_wins: assert (write_gnt_o[writer_i] == write_is_first);
      answers_follow_grants: assert (read_rvalid_o == granted_q[SramReadLatency-1]);
      reads_its_word: assert (!read_q.granted || (dut.bank_read_q[read_q.bank]
          && dut.bank_read_index_q[read_q.bank] == read_q.index
          && dut.addressed_bank_q[read_q.port] == read_q.bank));
      writes_its_word: assert (!write_q.granted || (dut.bank_write_q[write_q.bank]
          && dut.bank_write_index_q[write_q.bank] == write_q.index
          && dut.bank_writer_q[write_q.bank] == write_q.port));
      all_at_once: cover (&read_gnt_o && &write_gnt_o);
      last_one_loses: cover (read_req_i[Readers-1] && !read_gnt_o[Readers-1]);
    end
  end

endmodule
