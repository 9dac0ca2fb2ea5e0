// The ring, with a port for each die's clock, and the controls of the models in its seams.
`default_nettype none

module ring_rig
  import quadring_pkg::*, link_fault_pkg::*, wire_fault_pkg::*, jitter_pkg::*;
#(
  parameter int unsigned Dies         = DefaultDies,
  parameter int unsigned BankDepth    = DefaultBankDepth,
  parameter int unsigned UopDepth     = DefaultUopDepth,
  parameter int unsigned Descriptors  = DefaultDescriptors,
  parameter int unsigned OasmWords    = DefaultOasmWords,
  parameter int unsigned SyncCounters = DefaultSyncCounters,
  parameter int unsigned ExternalMemory = DefaultExternalMemory
) (
  input  wire                       clk_i, rst_ni,
  input  wire                       die0_clk, die1_clk, die2_clk, die3_clk,
  input  wire                       axil_awvalid_i, axil_wvalid_i, axil_bready_i,
  input  wire                       axil_arvalid_i, axil_rready_i,
  input  wire [HostAddressBits-1:0] axil_awaddr_i, axil_araddr_i,
  input  wire [31:0]                axil_wdata_i,
  input  wire [3:0]                 axil_wstrb_i,
  output wire                       axil_awready_o, axil_wready_o, axil_bvalid_o,
  output wire                       axil_arready_o, axil_rvalid_o,
  output wire [1:0]                 axil_bresp_o, axil_rresp_o,
  output wire [31:0]                axil_rdata_o,
  input  wire                       tensor_tvalid_i, tensor_tlast_i, result_tready_i,
  input  wire [WordBits-1:0]        tensor_tdata_i,
  output wire                       tensor_tready_o, result_tvalid_o, result_tlast_o,
  output wire                       result_tuser_o, irq_o,
  output wire [WordBits-1:0]        result_tdata_o,
  input  wire                       dvp_pclk_i, dvp_vsync_i, dvp_href_i,
  input  wire [7:0]                 dvp_data_i,
  output wire [Dies-1:0][31:0]      ttl_o,
  output wire [Dies-1:0][$bits(engine_trace_t)-1:0] trace_o,
  input  wire                       jitter_i, fault_heal_i, flip_queued_frames_i,
  // Six lanes a die: from the hub, to it, flits, acknowledgements, the trigger and its answer.
  input  wire [6*Dies-1:0][7:0]     flight_i,
  input  wire [6*Dies-1:0][$bits(wire_order_t)-1:0] wire_orders_i,
  output wire [6*Dies-1:0]          wires_done_o,
  input  wire link_order_t          fault_order_i,
  input  wire [Dies-1:0]            fault_armed_i,
  output wire [Dies-1:0]            fault_struck_o, fault_busy_o,
  output wire [Dies-1:0][7:0]       fault_traffic_o,
  // See `shared_axi_memory`.
  input  wire [31:0]                memory_base_i,
  input  wire [Dies-1:0]            memory_silent_i, memory_fails_reads_i, memory_fails_writes_i,
  output wire [Dies-1:0]            memory_reading_o, memory_writing_o
);

  wire [MaxDies-1:0] die_clocks = {die3_clk, die2_clk, die1_clk, die0_clk};

  wire [Dies-1:0] axi_awvalid_o, axi_awready_i, axi_wvalid_o, axi_wready_i, axi_wlast_o;
  wire [Dies-1:0] axi_bvalid_i, axi_bready_o, axi_arvalid_o, axi_arready_i;
  wire [Dies-1:0] axi_rvalid_i, axi_rready_o, axi_rlast_i;
  wire [Dies-1:0][31:0] axi_awaddr_o, axi_araddr_o;
  wire [Dies-1:0][7:0] axi_awlen_o, axi_arlen_o;
  wire [Dies-1:0][2:0] axi_awsize_o, axi_arsize_o, axi_awprot_o, axi_arprot_o;
  wire [Dies-1:0][1:0] axi_awburst_o, axi_arburst_o, axi_bresp_i, axi_rresp_i;
  wire [Dies-1:0][3:0] axi_awcache_o, axi_arcache_o;
  wire [Dies-1:0][WordBits-1:0] axi_wdata_o, axi_rdata_i;
  wire [Dies-1:0][WordBits/8-1:0] axi_wstrb_o;
  wire [Dies-1:0][$bits(external_trace_t)-1:0] external_trace_o;

  if (ExternalMemory != 0) begin : gen_memory
    shared_axi_memory #(.Dies(Dies)) u_memory (.die_clk_i(die_clocks[Dies-1:0]), .*);
  end else begin : gen_no_memory
    assign {memory_reading_o, memory_writing_o} = '0;
  end

  quadring_ring #(
    .Dies(Dies), .BankDepth(BankDepth), .UopDepth(UopDepth), .Descriptors(Descriptors),
    .OasmWords(OasmWords), .SyncCounters(SyncCounters), .ExternalMemory(ExternalMemory)
  ) ring (.host_clk_i(clk_i), .die_clk_i(die_clocks[Dies-1:0]), .*);

  // Until the first reset has reached them, the dies send junk.
  logic was_reset = 1'b0;

  always @(posedge clk_i) begin
    jitter_enabled <= jitter_i;
    if (!rst_ni) was_reset <= 1'b1;
  end

  for (genvar id = 0; id < Dies; id++) begin : gen_link
    assign ring.gen_die[id].channel.order  = fault_order_i;
    assign ring.gen_die[id].channel.armed  = fault_armed_i[id];
    assign ring.gen_die[id].channel.heal   = fault_heal_i;
    assign ring.gen_die[id].channel.awake  = was_reset && rst_ni;
    assign fault_struck_o[id]              = ring.gen_die[id].channel.struck;
    assign fault_busy_o[id]                = ring.gen_die[id].channel.busy;
    assign fault_traffic_o[id]             = ring.gen_die[id].channel.traffic;
  end

  // Each toggle changes the frame of the headers that die 1 has queued. A bench could write them
  // itself, but a probe that opens every FIFO slows the whole ring.
  if (Dies > 1) begin : gen_flip
    `define QUEUED ring.gen_die[1].die.u_transfer.u_link.u_rx.u_delivery_queue.words
    logic flip_q;
    d2d_header_t flipped;

    always @(negedge die1_clk) begin  // so that it cannot undo a push
      flip_q <= flip_queued_frames_i;
      if (flip_q != flip_queued_frames_i) begin
        flipped       = '0;
        flipped.frame = 1;
        for (int entry = 0; entry < Vcs * VcSlots; entry++) begin
          `QUEUED[entry] <= `QUEUED[entry] ^ flipped;
        end
      end
    end
    `undef QUEUED
  end

  // What the ring ties off, or fills in, reaches no result. So these look at it directly.

  quadring_assert u_assert_padding_is_zero (
    .clk_i, .rst_ni(was_reset && rst_ni), .holds_i(!ring.padding || ring.u_links.tensor_data_i == '0)
  );

  quadring_assert u_assert_no_trigger_for_die_0 (
    .clk_i, .rst_ni(was_reset && rst_ni), .holds_i(ring.gen_die[0].die.triggers_i == '0)
  );

  for (genvar id = 1; id < Dies; id++) begin : gen_tied
    wire [10:0] camera = {ring.gen_die[id].die.dvp_pclk_i, ring.gen_die[id].die.dvp_vsync_i,
                          ring.gen_die[id].die.dvp_href_i, ring.gen_die[id].die.dvp_data_i};

    quadring_assert u_assert_no_camera_or_answers (
      .clk_i, .rst_ni(was_reset && rst_ni),
      .holds_i(camera == '0 && ring.gen_die[id].die.answers_i == '0)
    );
  end

  `define LANE(lane, wires) \
    assign ring.gen_die[id].wires.flight = flight_i[6*id+lane]; \
    assign ring.gen_die[id].wires.order  = wire_orders_i[6*id+lane]; \
    assign wires_done_o[6*id+lane]       = ring.gen_die[id].wires.done;

  for (genvar id = 0; id < Dies; id++) begin : gen_wires
    `LANE(0, u_from_hub)
    `LANE(1, u_to_hub)
    `LANE(2, channel.u_forward)
    `LANE(3, channel.u_return)
    if (id > 0) begin : gen_slave
      `LANE(4, gen_slave.u_triggers)
      `LANE(5, gen_slave.u_answer)
    end else begin : gen_master
      assign wires_done_o[5:4] = '0;
    end
  end

  `undef LANE

endmodule
