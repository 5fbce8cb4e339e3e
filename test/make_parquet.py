"""Writes the real-text fixture with pyarrow, which pads every message to one shape with nulls.

usage: make_parquet.py OUT.parquet
"""

import sys
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

CALL = {"id": "1", "type": "function", "function": {"name": "ls", "arguments": '{"path": "."}'}}
HISTORY: list[dict[str, Any]] = [
    {"role": "system", "content": "You are careful."},
    {"role": "user", "content": 'List the "files" in 目录.'},
    {"role": "assistant", "tool_calls": [CALL]},
    {"role": "tool", "content": "a.go\nb.go", "tool_call_id": "1"},
]
TOOLS = [{"type": "function", "function": {"name": "ls"}}]
ROWS = [
    {"session_id": "a", "input": HISTORY[:2], "output_length": 3, "delay": None, "tools": TOOLS},
    {"session_id": "b", "input": HISTORY[1:2], "output_length": 4, "delay": None, "tools": []},
    {"session_id": "a", "input": HISTORY, "output_length": 5, "delay": 1500.0, "tools": TOOLS},
]

if __name__ == "__main__":
    pq.write_table(pa.Table.from_pylist(ROWS), sys.argv[1], row_group_size=2)
