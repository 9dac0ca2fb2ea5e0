// The committer, with a stand-in for the receiver's buffer whose every word is its own address.
`default_nettype none

module committer_with_buffer import quadring_pkg::*, d2d_pkg::*; (
  input  wire                 clk_i,
  input  wire                 rst_ni,
  input  wire                 packet_valid_i,
  output logic                packet_ready_o,
  input  wire d2d_header_t    packet_header_i,
  input  wire [SlotBits-1:0]  packet_slot_i,
  output logic                done_o,
  output logic [SlotBits-1:0] done_slot_o,
  output slot_owner_t         done_owner_o,
  output logic                refused_valid_o,
  input  wire                 refused_ready_i,
  output logic                lookup_valid_o,
  output lookup_t             lookup_request_o,
  input  wire                 lookup_done_i,
  input  wire cursor_t        lookup_cursor_i,
  output logic                write_job_valid_o,
  input  wire                 write_job_ready_i,
  output dma_job_t            write_job_o,
  output logic                write_valid_o,
  input  wire                 write_ready_i,
  output logic [WordBits-1:0] write_data_o,
  input  wire                 write_done_i,
  output logic                sync_valid_o,
  input  wire                 sync_ready_i,
  output sync_update_t        sync_update_o
);

  logic                         read_o;
  logic [BufferAddressBits-1:0] read_address_o;

  d2d_packet_committer u_committer (.*);

  always_ff @(posedge clk_i) begin
    if (read_o) write_data_o <= WordBits'(read_address_o);
  end

endmodule
