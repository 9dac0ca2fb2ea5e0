"""The groups of measurements that `make bench` makes."""
