// Asserts the rules that tie the channels of an AXI4 port together: bursts are legal, strobes
// stay within a beat's bytes, LAST is on the last beat alone, and each response has a request.
//
// It only watches; each channel's handshake has a checker of its own. Reset, or `excused_i`, forgets
// the bursts in flight. A port without a read or a write side ties that side's valids low.
`default_nettype none

module axi_burst_checker #(
  parameter              Name      = "axi_",  // for the messages, before a channel's name
  parameter int unsigned DataWidth = 32       // bits in a beat
) (
  input wire        clk_i,
  input wire        rst_ni,
  input wire        excused_i,
  input wire        awvalid_i, awready_i, awlock_i,
  input wire [31:0] awid_i,
  input wire [11:0] awaddr_i,
  input wire [7:0]  awlen_i,
  input wire [2:0]  awsize_i,
  input wire [1:0]  awburst_i,
  input wire [3:0]  awcache_i,
  input wire        wvalid_i, wready_i, wlast_i,
  input wire [DataWidth/8-1:0] wstrb_i,
  input wire        bvalid_i, bready_i,
  input wire [31:0] bid_i,
  input wire [1:0]  bresp_i,
  input wire        arvalid_i, arready_i, arlock_i,
  input wire [31:0] arid_i,
  input wire [11:0] araddr_i,
  input wire [7:0]  arlen_i,
  input wire [2:0]  arsize_i,
  input wire [1:0]  arburst_i,
  input wire [3:0]  arcache_i,
  input wire        rvalid_i, rready_i, rlast_i,
  input wire [31:0] rid_i,
  input wire [1:0]  rresp_i
);

  localparam logic [1:0] Fixed = 2'b00, Incrementing = 2'b01, Wrapping = 2'b10;
  localparam logic [1:0] ExclusiveOkay = 2'b01;
  localparam int Lanes = DataWidth / 8;

  // Requests without a whole response, oldest first. The first `written` writes have all their data.
  int write_ids[$], write_beats[$], write_locks[$], read_ids[$], read_beats[$], read_locks[$];
  int written;
  int write_addresses[$], write_bytes[$], write_bursts[$];
  // Data may come before its address, so beats wait here, as LAST and the strobes.
  logic [Lanes:0] early_beats[$];
  int paired_beats, found;

  task automatic check_request(input [15:0] channel, input int address, beats, bytes,
                               input [1:0] burst, input [3:0] cache, input is_exclusive);
    assert (cache[1] || cache[3:2] == 2'b00)
    else $error("%0s%0scache has a reserved value", Name, channel);
    assert (!is_exclusive || (beats <= 16 && (beats & (beats - 1)) == 0 && beats * bytes <= 128
                              && address % (beats * bytes) == 0))
    else $error("%0s%0s asks for an exclusive access of a wrong size or alignment", Name, channel);
    assert (burst != 2'b11) else $error("%0s%0sburst has the reserved value", Name, channel);
    assert (8 * bytes <= DataWidth) else $error("%0s%0ssize is wider than the bus", Name, channel);
    assert (burst != Fixed || beats <= 16)
    else $error("%0s%0s asks for a fixed burst of over 16 beats", Name, channel);
    assert (burst != Wrapping || beats == 2 || beats == 4 || beats == 8 || beats == 16)
    else $error("%0s%0s asks for a wrapping burst of %0d beats", Name, channel, beats);
    assert (burst != Wrapping || address % bytes == 0)
    else $error("%0s%0s asks for a wrapping burst that is not aligned", Name, channel);
    assert (burst != Incrementing || address - address % bytes + beats * bytes <= 4096)
    else $error("%0s%0s asks for a burst across a 4 KiB boundary", Name, channel);
  endtask

  task automatic check_write_response;
    found = -1;
    for (int i = written - 1; i >= 0; i--) if (write_ids[i] == bid_i) found = i;
    assert (found >= 0) else $error("%0sbvalid is high before its request was accepted", Name);
    if (found >= 0) begin
      assert (bresp_i !== ExclusiveOkay || write_locks[found] != 0)
      else $error("%0sbresp is EXOKAY for an access that is not exclusive", Name);
      if (bready_i) begin
        write_ids.delete(found);
        write_beats.delete(found);
        write_locks.delete(found);
        write_addresses.delete(found);
        write_bytes.delete(found);
        write_bursts.delete(found);
        written--;
      end
    end
  endtask

  task automatic check_read_response;
    found = -1;
    for (int i = read_ids.size() - 1; i >= 0; i--) if (read_ids[i] == rid_i) found = i;
    assert (found >= 0) else $error("%0srvalid is high before its request was accepted", Name);
    if (found >= 0) begin
      assert (rlast_i === (read_beats[found] == 1))
      else $error("%0srlast is not on the last beat alone", Name);
      assert (rresp_i !== ExclusiveOkay || read_locks[found] != 0)
      else $error("%0srresp is EXOKAY for an access that is not exclusive", Name);
      if (rready_i) read_beats[found] = read_beats[found] - 1;
      if (read_beats[found] == 0) begin
        read_ids.delete(found);
        read_beats.delete(found);
        read_locks.delete(found);
      end
    end
  endtask

  task automatic check_write_beat(input int start, beats, bytes, burst);
    logic [Lanes:0]   beat;
    logic [Lanes-1:0] allowed;
    int address, span;
    beat    = early_beats.pop_front();
    span    = beats * bytes;
    address = start - start % bytes + paired_beats * bytes;
    if (burst == Fixed || paired_beats == 0) address = start;
    else if (burst == Wrapping) address = start - start % span + address % span;
    for (int lane = 0; lane < Lanes; lane++) begin
      allowed[lane] = lane >= address % Lanes && lane / bytes == address % Lanes / bytes;
    end
    assert (|(beat[Lanes-1:0] & ~allowed) !== 1'b1)
    else $error("%0swstrb is high outside the bytes of its beat", Name);
    paired_beats++;
    assert (beat[Lanes] === (paired_beats == beats))
    else $error("%0swlast is not on the last beat alone", Name);
    if (paired_beats == beats) begin
      paired_beats = 0;
      written++;
    end
  endtask

  // Responses are judged first, because one may not come in the cycle of its request.
  always @(posedge clk_i or negedge rst_ni) begin
    if (!rst_ni || excused_i) begin
      write_ids.delete();
      write_beats.delete();
      write_locks.delete();
      read_ids.delete();
      read_beats.delete();
      read_locks.delete();
      write_addresses.delete();
      write_bytes.delete();
      write_bursts.delete();
      early_beats.delete();
      written      = 0;
      paired_beats = 0;
    end else begin
      if (bvalid_i) check_write_response;
      if (rvalid_i) check_read_response;
      if (awvalid_i) begin
        check_request("aw", awaddr_i, awlen_i + 1, 1 << awsize_i, awburst_i, awcache_i, awlock_i);
      end
      if (arvalid_i) begin
        check_request("ar", araddr_i, arlen_i + 1, 1 << arsize_i, arburst_i, arcache_i, arlock_i);
      end
      if (awvalid_i && awready_i) begin
        write_ids.push_back(awid_i);
        write_beats.push_back(awlen_i + 1);
        write_locks.push_back(int'(awlock_i));
        write_addresses.push_back(int'(awaddr_i));
        write_bytes.push_back(1 << awsize_i);
        write_bursts.push_back(int'(awburst_i));
      end
      if (arvalid_i && arready_i) begin
        read_ids.push_back(arid_i);
        read_beats.push_back(arlen_i + 1);
        read_locks.push_back(int'(arlock_i));
      end
      if (wvalid_i && wready_i) early_beats.push_back({wlast_i, wstrb_i});
      while (early_beats.size() > 0 && written < write_ids.size()) begin
        check_write_beat(write_addresses[written], write_beats[written], write_bytes[written],
                         write_bursts[written]);
      end
    end
  end

endmodule
