"""An ensemble reads no data itself. Its members have views of their own."""

from farhop.runner.views.base import View


class MemberView(View):
    """Says which nodes are scored, and holds the problem for post-processing."""

    memory_remedy = "shorten model.members"

    def memory_bytes(self, batch_rows: int, bytes_per_row: int) -> int:
        """One member's logits as stored and as read, and all members' errors on about as many nodes as validate."""
        validated = min(len(self.problem.train), len(self.problem.held_out)) // 2
        return 4 * (2 * len(self.workload.nodes) + len(self.inputs.members) * validated) * self.problem.num_classes

    def prepare(self) -> None:
        pass
