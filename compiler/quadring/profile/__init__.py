"""Where the cycles and the SRAM go: timelines, and the page that compile and run write."""
