base: gprgnn
