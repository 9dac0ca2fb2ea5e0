// One memory behind every die's AXI4 port, each on its die's clock, with a checker on each port.
//
// All five channels stall at random, and a write lands only with its response. A `silent_i` port
// starts no transfer, and a failing one answers SLVERR. The bench fills `words` by the back door.
`default_nettype none

/* verilator lint_off MULTIDRIVEN */
module shared_axi_memory import quadring_pkg::*; #(
  parameter int unsigned Dies = DefaultDies
) (
  input  wire                             rst_ni,
  input  wire  [Dies-1:0]                 die_clk_i,
  input  wire  [31:0]                     memory_base_i,
  input  wire  [Dies-1:0]                 memory_silent_i, memory_fails_reads_i,
  input  wire  [Dies-1:0]                 memory_fails_writes_i,
  output wire  [Dies-1:0]                 memory_reading_o, memory_writing_o,  // a burst is open
  // These have the names of the ring's ports.
  input  wire  [Dies-1:0]                 axi_awvalid_o, axi_wvalid_o, axi_wlast_o, axi_bready_o,
  input  wire  [Dies-1:0]                 axi_arvalid_o, axi_rready_o,
  input  wire  [Dies-1:0][31:0]           axi_awaddr_o, axi_araddr_o,
  input  wire  [Dies-1:0][7:0]            axi_awlen_o, axi_arlen_o,
  input  wire  [Dies-1:0][2:0]            axi_awsize_o, axi_arsize_o, axi_awprot_o, axi_arprot_o,
  input  wire  [Dies-1:0][1:0]            axi_awburst_o, axi_arburst_o,
  input  wire  [Dies-1:0][3:0]            axi_awcache_o, axi_arcache_o,
  input  wire  [Dies-1:0][WordBits-1:0]   axi_wdata_o,
  input  wire  [Dies-1:0][WordBits/8-1:0] axi_wstrb_o,
  output wire  [Dies-1:0]                 axi_awready_i, axi_wready_i, axi_bvalid_i,
  output wire  [Dies-1:0]                 axi_arready_i, axi_rvalid_i, axi_rlast_i,
  output wire  [Dies-1:0][1:0]            axi_bresp_i, axi_rresp_i,
  output wire  [Dies-1:0][WordBits-1:0]   axi_rdata_i
);

  localparam int Words = 4096, Latency = 20;
  localparam int Room = 2 * BurstsInFlight * BurstWords;  // beats that a port can hold
  localparam logic [1:0] Okay = 2'b00, SlaveError = 2'b10;
  // All that it serves: 16 bytes, incrementing, not bufferable, and unprivileged non-secure data.
  localparam logic [11:0] Attributes = {3'd4, 2'b01, 4'b0010, 3'b010};

  logic [WordBits-1:0] words[Words];

  function automatic int index_of(input logic [31:0] address);
    return int'((address - memory_base_i) / (WordBits / 8));
  endfunction

  for (genvar die = 0; die < Dies; die++) begin : gen_port
    // Ring buffers with an entry for each beat. The counts run on, and are taken modulo `Room`.
    logic [WordBits-1:0] read_words[Room], written_words[Room];
    int read_due[Room], write_index[Room], write_due[Room];
    logic read_ends[Room], write_ends[Room], is_strobed[Room];
    int cycle = 0, asked = 0, given = 0, addressed = 0, taken = 0, landed = 0, last_ended = 0;
    logic arready = 0, awready = 0, wready = 0, rvalid = 0, bvalid = 0, rlast = 0, was_reset = 0;
    logic [1:0] rresp = 0, bresp = 0;
    logic [WordBits-1:0] rdata = 0;

    function automatic logic is_willing();
      return !memory_silent_i[die] && $urandom % 4 != 0;
    endfunction

    task automatic serve_reads;
      for (int beat = 0; arready && axi_arvalid_o[die] && beat <= axi_arlen_o[die]; beat++) begin
        read_words[asked%Room] = words[index_of(axi_araddr_o[die])+beat];
        read_due[asked%Room]   = cycle + Latency;
        read_ends[asked%Room]  = beat == axi_arlen_o[die];
        asked++;
      end
      arready <= is_willing();
      if (!rvalid || axi_rready_o[die]) begin
        rvalid <= 1'b0;
        if (given < asked && read_due[given%Room] <= cycle && is_willing()) begin
          {rvalid, rlast} <= {1'b1, read_ends[given%Room]};
          rdata           <= memory_fails_reads_i[die] ? '1 : read_words[given%Room];
          rresp           <= memory_fails_reads_i[die] ? SlaveError : Okay;
          given++;
        end
      end
    endtask

    task automatic serve_writes;
      logic ends;
      for (int beat = 0; awready && axi_awvalid_o[die] && beat <= axi_awlen_o[die]; beat++) begin
        write_index[addressed%Room] = index_of(axi_awaddr_o[die]) + beat;
        addressed++;
      end
      if (wready && axi_wvalid_o[die]) begin
        written_words[taken%Room] = axi_wdata_o[die];
        is_strobed[taken%Room]    = axi_wstrb_o[die] != '0;
        write_ends[taken%Room]    = axi_wlast_o[die];
        write_due[taken%Room]     = cycle + Latency;
        taken++;
      end
      awready <= is_willing();
      wready  <= is_willing();
      if (!bvalid || axi_bready_o[die]) begin
        bvalid <= 1'b0;
        last_ended = landed;
        while (last_ended < taken && !write_ends[last_ended%Room]) last_ended++;
        ends = last_ended < taken && last_ended < addressed;
        if (ends && write_due[last_ended%Room] <= cycle && is_willing()) begin
          bvalid <= 1'b1;
          bresp  <= memory_fails_writes_i[die] ? SlaveError : Okay;
          while (landed <= last_ended) begin
            if (is_strobed[landed%Room] && !memory_fails_writes_i[die]) begin
              words[write_index[landed%Room]] = written_words[landed%Room];
            end
            landed++;
          end
        end
      end
    endtask

    // Until the first reset has reached it, the die sends junk.
    always @(posedge die_clk_i[die] or negedge rst_ni) begin
      if (!rst_ni) begin
        {asked, given, addressed, taken, landed} = '0;
        {arready, awready, wready, rvalid, bvalid} <= '0;
        was_reset <= 1'b1;
      end else if (was_reset) begin
        cycle++;
        serve_reads();
        serve_writes();
      end
    end

    assign {axi_arready_i[die], axi_awready_i[die], axi_wready_i[die]} = {arready, awready, wready};
    assign {axi_rvalid_i[die], axi_rlast_i[die], axi_rresp_i[die]}     = {rvalid, rlast, rresp};
    assign {axi_rdata_i[die], axi_bvalid_i[die], axi_bresp_i[die]}     = {rdata, bvalid, bresp};

    assign memory_reading_o[die] = given < asked || rvalid;
    assign memory_writing_o[die] = landed < addressed || landed < taken || bvalid;

    quadring_assert u_assert_attributes (
      .clk_i(die_clk_i[die]), .rst_ni(rst_ni && was_reset),
      .holds_i({axi_awsize_o[die], axi_awburst_o[die], axi_awcache_o[die], axi_awprot_o[die],
                axi_arsize_o[die], axi_arburst_o[die], axi_arcache_o[die], axi_arprot_o[die]} ==
               {2{Attributes}})
    );

    axi_burst_checker #(.DataWidth(WordBits)) u_checker (
      .clk_i(die_clk_i[die]), .rst_ni(rst_ni && was_reset), .excused_i(1'b0),
      .awvalid_i(axi_awvalid_o[die]), .awready_i(awready), .awlock_i(1'b0), .awid_i('0),
      .awaddr_i(axi_awaddr_o[die][11:0]), .awlen_i(axi_awlen_o[die]),
      .awsize_i(axi_awsize_o[die]), .awburst_i(axi_awburst_o[die]), .awcache_i(axi_awcache_o[die]),
      .wvalid_i(axi_wvalid_o[die]), .wready_i(wready), .wlast_i(axi_wlast_o[die]),
      .wstrb_i(axi_wstrb_o[die]),
      .bvalid_i(bvalid), .bready_i(axi_bready_o[die]), .bid_i('0), .bresp_i(bresp),
      .arvalid_i(axi_arvalid_o[die]), .arready_i(arready), .arlock_i(1'b0), .arid_i('0),
      .araddr_i(axi_araddr_o[die][11:0]), .arlen_i(axi_arlen_o[die]),
      .arsize_i(axi_arsize_o[die]), .arburst_i(axi_arburst_o[die]), .arcache_i(axi_arcache_o[die]),
      .rvalid_i(rvalid), .rready_i(axi_rready_o[die]), .rlast_i(rlast), .rid_i('0), .rresp_i(rresp)
    );
  end

endmodule
/* verilator lint_on MULTIDRIVEN */
