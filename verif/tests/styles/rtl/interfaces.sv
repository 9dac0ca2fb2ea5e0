// Merges an array of stream interfaces into one, with the lowest port first.
interface word_if #(
  parameter int Width = 8
) (
  input logic clk
);
  logic [Width-1:0] data;
  logic             valid, ready;

  modport source(input clk, ready, output data, valid);
  modport sink(input clk, data, valid, output ready);
endinterface

module word_merger #(
  parameter int Ports = 3
) (
  input  logic                 reset,
  word_if.sink                 in[Ports],
  word_if.source               out,
  output logic [out.Width-1:0] last_word
);

  logic [Ports-1:0]                offered;
  logic [Ports-1:0][out.Width-1:0] words;

  for (genvar port = 0; port < Ports; port++) begin : gen_port
    assign offered[port]  = in[port].valid;
    assign words[port]    = in[port].data;
    assign in[port].ready = !out.valid && (offered & Ports'((1 << port) - 1)) == '0;
  end

  assign out.data = last_word;

  always_ff @(posedge out.clk) begin
    if (reset) out.valid <= 1'b0;
    else out.valid <= out.valid ? !out.ready : |offered;
    for (int port = Ports - 1; port >= 0; port--) begin
      if (!out.valid && offered[port]) last_word <= words[port];
    end
  end

endmodule
