"""The innermost loop of attention: weighted sums of a node's rows, written in LLVM to keep the sums in registers."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import intrinsic

from farhop.models.ops.lanes import FLOATS, LANES, forbid_unrolling, in_every_lane
from farhop.models.ops.prefetch import emit_prefetch

# A row is summed in tiles of so many vectors. Eight fill half of AVX2's registers.
TILES = (8, 4, 2, 1)
VECTORS_PER_LINE = 2
# A large table outgrows the processor's cache, so a loop asks for the row of the arc this far ahead.
LOOKAHEAD = 16
INDEX = cgutils.intp_t


@intrinsic
def sum_rows(typing_context: Any, table: Any, span: Any, heads_of: Any, weights: Any, outs: Any, rows: Any) -> Any:
    """outs[i][rows[i]] = the sum of the arcs' rows of `table`, each head's columns times its weights[i][arc, head].

    The last three are tuples, so that several sums can share one reading of the table. `heads_of` has the head of each
    vector in a row. node_loops.py has the shapes.
    """

    def generate(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        loop = _TileLoop(context, builder, signature.args, arguments)
        done = INDEX(0)
        for size in TILES:
            tiles = builder.udiv(builder.sub(loop.vectors, done), INDEX(size))
            with cgutils.for_range(builder, tiles) as tile:
                loop.emit(builder.add(done, builder.mul(tile.index, INDEX(size))), size)
            done = builder.add(done, builder.mul(tiles, INDEX(size)))
        return context.get_dummy_value()

    return types.void(table, span, heads_of, weights, outs, types.UniTuple(types.intp, len(rows))), generate


class _TileLoop:
    """Emits the loop over the arcs for one tile."""

    def __init__(self, context: Any, builder: Any, kinds: Any, arguments: Any) -> None:
        def array(kind: Any, value: Any) -> Any:
            return context.make_array(kind)(context, builder, value)

        def arrays(place: int) -> list[Any]:
            return list(map(array, kinds[place], cgutils.unpack_tuple(builder, arguments[place])))

        ids, _, self._start, self._count = cgutils.unpack_tuple(builder, arguments[1])
        self._builder, self._table, self._ids = builder, array(kinds[0], arguments[0]), array(kinds[1][0], ids)
        self._heads_of, self._weights = array(kinds[2], arguments[2]), arrays(3)
        self._outs = list(map(self._row, arrays(4), cgutils.unpack_tuple(builder, arguments[5])))
        self.vectors = self._heads_of.nitems

    def emit(self, first: Any, size: int) -> None:
        builder = self._builder
        places = [builder.add(first, INDEX(vector)) for vector in range(size)]
        heads = [self._integer(self._heads_of, place) for place in places]
        sums = [[cgutils.alloca_once_value(builder, FLOATS(None)) for _ in places] for _ in self._weights]
        with cgutils.for_range(builder, self._count) as arc:
            forbid_unrolling(builder)
            here, last = builder.add(self._start, arc.index), builder.sub(self._ids.nitems, INDEX(1))
            ahead = builder.add(here, INDEX(LOOKAHEAD))
            ahead = builder.select(builder.icmp_signed("<", ahead, last), ahead, last)
            row, later = (self._row(self._table, self._integer(self._ids, place)) for place in (here, ahead))
            for place in places[::VECTORS_PER_LINE]:
                emit_prefetch(builder, self._vector(later, place))
            for vector, (place, head) in enumerate(zip(places, heads, strict=True)):
                values = builder.load(self._vector(row, place), align=4)
                for weights, summed in zip(self._weights, sums, strict=True):
                    weight = in_every_lane(builder, builder.load(builder.gep(self._row(weights, arc.index), [head])))
                    term = builder.fmul(values, weight, flags=("contract",))
                    builder.store(builder.fadd(builder.load(summed[vector]), term, flags=("contract",)), summed[vector])
        for out, summed in zip(self._outs, sums, strict=True):
            for place, each in zip(places, summed, strict=True):
                builder.store(builder.load(each), self._vector(out, place), align=4)

    def _integer(self, array: Any, place: Any) -> Any:
        return self._builder.zext(self._builder.load(self._builder.gep(array.data, [place])), INDEX)

    def _row(self, matrix: Any, row: Any) -> Any:
        return self._builder.gep(matrix.data, [self._builder.mul(row, self._builder.extract_value(matrix.shape, 1))])

    def _vector(self, row: Any, place: Any) -> Any:
        start = self._builder.gep(row, [self._builder.mul(place, INDEX(LANES))])
        return self._builder.bitcast(start, FLOATS.as_pointer())
