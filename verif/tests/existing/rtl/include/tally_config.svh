`define START 3
