"""A scripted model for a session and its subagents."""

from harness import Model


class ParentAndChild(Model):
    """Plays `script` to the session whose prompt was PARENT, and `child_script` to others."""

    def __init__(self, script, child_script):
        super().__init__(script)
        self.child = Model(child_script)
        self.child.server_close()

    def answer(self, request):
        is_parent = b"PARENT" in request.raw
        return super().answer(request) if is_parent else self.child.answer(request)
