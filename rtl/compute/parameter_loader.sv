// Prefetches a band's activation table, then each group's parameters, into shadow copies.
//
// A group's parameters stay on the output until they are taken. A table goes, an entry a cycle, to
// the half of the table RAM that the last group taken does not use; `group_table_select_o` says
// which half a group needs. Reset drops the job.
`default_nettype none

module parameter_loader
  import quadring_pkg::*;
#(
  localparam int unsigned EntryBits = $clog2(2 * TableSegments)
) (
  input  wire                            clk_i,
  input  wire                            rst_ni,
  input  wire                            job_valid_i,
  output logic                           job_ready_o,
  input  wire parameter_job_t            job_i,
  output logic                           sram_req_o,
  output logic [AddressBits-1:0]         sram_addr_o,
  input  wire                            sram_gnt_i,
  input  wire                            sram_rvalid_i,
  input  wire  [WordBits-1:0]            sram_rdata_i,
  output logic                           table_valid_o,
  output logic [EntryBits-1:0]           table_address_o,
  output table_entry_t                   table_entry_o,
  output logic                           group_valid_o,
  input  wire                            group_ready_i,
  output logic [Lanes-1:0][WordBits-1:0] group_channels_o,
  output layer_parameters_t              group_layer_o,
  output logic                           group_table_select_o
);

  typedef enum logic [1:0] {Idle, Table, AskGroups, Groups} state_e;

  state_e state_q;
  dma_job_t read;
  logic read_valid, read_ready, word_valid, word_ready, word_last, ask_table, step;
  logic [WordBits-1:0] word;
  logic [EntryBits-2:0] count_q;

  // The job stays on the input until its second read, that of the groups, has started.
  assign ask_table   = state_q == Idle && job_i.use_table;
  assign read_valid  = job_valid_i && (state_q == Idle || state_q == AskGroups);
  assign job_ready_o = read_valid && read_ready && !ask_table;

  assign read.base        = ask_table ? job_i.table_address : job_i.parameters;
  assign read.words       = ask_table ? AddressBits'(TableWords) : AddressBits'(Lanes + 1);
  assign read.planes      = ask_table ? GroupBits'(1) : job_i.groups;
  assign read.plane_words = ask_table ? AddressBits'(TableWords) : AddressBits'(Lanes + 1);
  assign read.burst       = ask_table ? AddressBits'(TableWords) : AddressBits'(Lanes + 1);
  assign read.offset      = '0;

  tensor_sram_dma_reader reader (
    .clk_i, .rst_ni,
    .job_valid_i(read_valid), .job_ready_o(read_ready), .job_i(read),
    .sram_req_o, .sram_addr_o, .sram_gnt_i, .sram_rvalid_i, .sram_rdata_i,
    .out_valid_o(word_valid), .out_ready_i(word_ready), .out_data_o(word), .out_last_o(word_last)
  );

  assign step       = word_valid && !group_valid_o;
  assign word_ready = step && (state_q != Table || &count_q[1:0]);

  always_ff @(posedge clk_i) begin
    if (!rst_ni) begin
      state_q              <= Idle;
      count_q              <= '0;
      table_valid_o        <= 1'b0;
      group_valid_o        <= 1'b0;
      group_table_select_o <= 1'b0;
    end else begin
      table_valid_o <= step && state_q == Table;
      if (group_ready_i) group_valid_o <= 1'b0;
      if (step) count_q <= count_q + 1'b1;
      case (state_q)
        Table: if (word_ready && word_last) begin
          state_q              <= AskGroups;
          group_table_select_o <= !group_table_select_o;
        end
        Groups: if (step && 32'(count_q) == Lanes) begin
          count_q       <= '0;
          group_valid_o <= 1'b1;
          if (word_last) state_q <= Idle;
        end
        default: begin
          if (job_ready_o) state_q <= Groups;
          else if (read_valid && read_ready) state_q <= Table;
        end
      endcase
    end
  end

  always_ff @(posedge clk_i) begin
    if (step) begin
      if (state_q == Table) begin
        table_address_o <= {!group_table_select_o, count_q};
        table_entry_o   <= word[32*count_q[1:0]+:32];
      end else if (32'(count_q) == Lanes) begin
        group_layer_o <= word[$bits(layer_parameters_t)-1:0];
      end else begin
        for (int lane = 0; lane < Lanes; lane++) begin
          if (int'(count_q[$clog2(Lanes)-1:0]) == lane) group_channels_o[lane] <= word;
        end
      end
    end
  end

endmodule
