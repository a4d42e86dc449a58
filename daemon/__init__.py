"""Everything that touches the world: sockets, disks, clocks and people."""
