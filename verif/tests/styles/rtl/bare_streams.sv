// Two stages in a row, whose ports have no prefix and whose flip-flops come from a macro.
`include "cells/flops.svh"

module bare_pair #(
  parameter int unsigned Width = 8
) (
  input  logic             clk_i,
  input  logic             rst_ni,
  input  logic             flush_i,
  output logic [1:0]       usage_o,
  input  logic [Width-1:0] data_i,
  input  logic             valid_i,
  output logic             ready_o,
  output logic [Width-1:0] data_o,
  output logic             valid_o,
  input  logic             ready_i
);

  logic [Width-1:0] data;
  logic             valid, ready;

  assign usage_o = 2'(valid) + 2'(valid_o);

  bare_stage #(Width) u_first (
    .clk_i, .rst_ni, .flush_i, .data_i, .valid_i, .ready_o,
    .data_o(data), .valid_o(valid), .ready_i(ready)
  );

  bare_stage #(Width) u_second (
    .clk_i, .rst_ni, .flush_i, .data_i(data), .valid_i(valid), .ready_o(ready),
    .data_o, .valid_o, .ready_i
  );

endmodule

module bare_stage #(
  parameter int unsigned Width = 8
) (
  input  logic             clk_i, rst_ni, flush_i, valid_i, ready_i,
  input  logic [Width-1:0] data_i,
  output logic             ready_o, valid_o,
  output logic [Width-1:0] data_o
);

  wire valid_d = !flush_i && (valid_o ? !ready_i : valid_i);

  assign ready_o = !valid_o;

  `FLOP(valid_o, valid_d, clk_i, rst_ni)

  if (Width > 64) begin : gen_wide
    always_ff @(posedge clk_i) if (valid_i && ready_o) data_o <= data_i;
  end else begin : gen_narrow
    always_ff @(posedge clk_i) if (ready_o) data_o <= data_i;
  end

endmodule
