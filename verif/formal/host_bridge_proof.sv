// Each access gets its own answer in time, whatever the targets and the host's other channel do.
//
// A target answers only what it was asked, in order and at any time, or never. So an answer is an
// access's own if the target owes just as many as the bridge awaits from it.
`default_nettype none

module host_bridge_proof import quadring_pkg::*; (
  input wire                       clk_i,
  input wire                       axil_awvalid_i, axil_wvalid_i, axil_bready_i,
  input wire                       axil_arvalid_i, axil_rready_i,
  input wire [HostAddressBits-1:0] axil_awaddr_i, axil_araddr_i,
  input wire [1:0]                 request_ready_i, answers_i
);

  wire rst_ni;
  first_cycle_reset reset (.clk_i, .rst_no(rst_ni));

  localparam int unsigned Patience = 1, Bound = 20;

  logic axil_awready_o, axil_wready_o, axil_bvalid_o, axil_arready_o, axil_rvalid_o, gave_up_q;
  logic [1:0] request_valid_o, response_valid_i, response_ready_o;
  logic [2:0] reads_q, addresses_q, words_q;
  logic [4:0] read_waited_q, write_waited_q;

  host_axil_bridge #(.Dies(1), .Outstanding(2), .Patience(Patience)) dut (
    .*, .axil_wdata_i('0), .axil_wstrb_i('1), .axil_bresp_o(), .axil_rresp_o(), .axil_rdata_o(),
    .request_o(), .response_i('0)
  );

  wire write_is_open = addresses_q != '0 && words_q != '0;
  wire write_ends = axil_bvalid_o && axil_bready_i, read_ends = axil_rvalid_o && axil_rready_i;

  always_ff @(posedge clk_i) begin
    reads_q        <= reads_q + 3'(axil_arvalid_i && axil_arready_o) - 3'(read_ends);
    addresses_q    <= addresses_q + 3'(axil_awvalid_i && axil_awready_o) - 3'(write_ends);
    words_q        <= words_q + 3'(axil_wvalid_i && axil_wready_o) - 3'(write_ends);
    read_waited_q  <= reads_q != '0 && !axil_rvalid_o ? read_waited_q + 1'b1 : '0;
    write_waited_q <= write_is_open && !axil_bvalid_o ? write_waited_q + 1'b1 : '0;
    gave_up_q      <= gave_up_q || &dut.silent_q;
    if (!rst_ni) {reads_q, addresses_q, words_q, read_waited_q, write_waited_q, gave_up_q} <= '0;
  end

  // The tickets in flight, the oldest first. Bit 4 marks a write, and bits 3:2 name the target.
  logic [4:0] first, second;

  assign first  = dut.u_tickets.level_o > 0 ? dut.u_tickets.words[dut.u_tickets.read_q[0]] : '0;
  assign second = dut.u_tickets.level_o > 1 ? dut.u_tickets.words[!dut.u_tickets.read_q[0]] : '0;

  for (genvar lane = 0; lane < 2; lane++) begin : gen_target
    logic [1:0] owed_q, awaited;

    assign response_valid_i[lane] = owed_q != '0 && answers_i[lane];
    assign awaited                = 2'(first[2+lane]) + 2'(second[2+lane]);

    always_ff @(posedge clk_i) begin
      owed_q <= owed_q + 2'(request_valid_o[lane] && request_ready_i[lane])
                       - 2'(response_valid_i[lane] && response_ready_o[lane]);
      if (!rst_ni) owed_q <= '0;
    end

    always_comb begin
      if (rst_ni) begin
        its_own_answer: assert (dut.silent_q[lane]
                                || 3'(owed_q) + 3'(request_valid_o[lane]) == awaited);
        assert (owed_q == dut.gen_lane[lane].owed_q);
      end
    end
  end

  always_comb begin
    if (rst_ni) begin
      no_read_is_invented: assert (!axil_rvalid_o || reads_q != '0);
      no_write_is_invented: assert (!axil_bvalid_o || write_is_open);
      reads_end_in_time: assert (32'(read_waited_q) < Bound);
      writes_end_in_time: assert (32'(write_waited_q) < Bound);
      silent_and_heard_again: cover (gave_up_q && dut.silent_q == '0);
    end
  end

  // Lemmas: where each open access is.

  logic [2:0] write_tickets;

  assign write_tickets = 3'(first[4]) + 3'(second[4]);

  always_comb begin
    if (rst_ni) begin
      assert (dut.u_aw.level_o < 3 && dut.u_w.level_o < 3 && dut.u_ar.level_o < 3);
      assert (dut.u_tickets.level_o < 3 && dut.reads_q < 3 && dut.writes_q < 3);
      assert (addresses_q == 3'(dut.u_aw.level_o) + 3'(dut.writes_q));
      assert (words_q == 3'(dut.u_w.level_o) + 3'(dut.writes_q));
      assert (reads_q == 3'(dut.u_ar.level_o) + 3'(dut.reads_q));
      assert (3'(dut.writes_q) == write_tickets + 3'(dut.u_b.level_o));
      assert (3'(dut.reads_q) == 3'(dut.u_tickets.level_o) - write_tickets + 3'(dut.u_r.level_o));
      assert (!(&first[3:2]) && !(&second[3:2]));
      assert (dut.requested_q == '0
              || dut.requested_q == (dut.u_tickets.level_o > 1 ? second[3:2] : first[3:2]));
    end
  end

endmodule
