from pathlib import Path


def reply(prompt):
    Path("asked").touch()
    return '{"answer": 1}' if "<r0" not in prompt else "=no idea"
