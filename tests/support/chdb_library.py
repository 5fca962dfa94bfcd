"""Opens an embedded database in the test's process, with the library that the binary uses."""

import ctypes
import functools
import os
from ctypes import POINTER, c_char_p, c_int, c_size_t, c_void_p

from support.clickhouse_server import QueryError
from support.project import ROOT

LIBRARY = ROOT / ".deps" / "libchdb.so"
SIGNATURES = {
    "chdb_connect": (POINTER(c_void_p), c_int, POINTER(c_char_p)),
    "chdb_close_conn": (None, POINTER(c_void_p)),
    "chdb_query_n": (c_void_p, c_void_p, c_char_p, c_size_t, c_char_p, c_size_t),
    "chdb_result_error": (c_char_p, c_void_p),
    "chdb_result_buffer": (c_void_p, c_void_p),
    "chdb_result_length": (c_size_t, c_void_p),
    "chdb_destroy_query_result": (None, c_void_p),
}


@functools.cache
def library():
    chdb = ctypes.CDLL(str(LIBRARY))
    chdb.chdb_set_signal_handlers_enabled(0)
    for name, (result, *arguments) in SIGNATURES.items():
        getattr(chdb, name).restype = result
        getattr(chdb, name).argtypes = arguments
    return chdb


class Database:
    """Locks its folder until it is closed. A process can have one folder open at a time."""

    def __init__(self, folder):
        argv = [b"clickhouse", b"--path=" + os.fsencode(folder)]
        self.handle = library().chdb_connect(len(argv), (c_char_p * len(argv))(*argv))
        assert self.handle, f"chDB cannot open {folder}"

    def send(self, sql, output_format="TabSeparated"):
        chdb, text = library(), sql.encode()
        result = chdb.chdb_query_n(self.handle[0], text, len(text), output_format.encode(), len(output_format))
        try:
            if error := chdb.chdb_result_error(result):
                # Or the rows that it gave before it failed would come in front of the next statement's.
                chdb.chdb_destroy_query_result(chdb.chdb_query_n(self.handle[0], b"select 1", 8, b"CSV", 3))
                raise QueryError(error.decode(errors="replace"))
            reply = ctypes.string_at(chdb.chdb_result_buffer(result), chdb.chdb_result_length(result))
            return reply.decode(errors="replace")
        finally:
            chdb.chdb_destroy_query_result(result)

    def close(self):
        library().chdb_close_conn(self.handle)
