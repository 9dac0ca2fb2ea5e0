"""A detector's end-to-end tail: box decoding and a two-stage top-k."""
