"""The llama.cpp calls that the peer needs: feed numbered sequences, fork, rewind."""

import ctypes

import llama_cpp as C
import numpy as np
from numpy.typing import NDArray

# Token, position, sequence, and whether its logits are wanted.
Row = tuple[int, int, int, bool]

# llama.cpp keeps the pointer, so the callback must outlive the call that sets it.
_QUIET = C.llama_log_callback(lambda *_: None)


class Llama:
    def __init__(self, path: str, threads: int, context: int, sequences: int) -> None:
        C.llama_log_set(_QUIET, ctypes.c_void_p(0))
        C.llama_backend_init()
        model = C.llama_model_load_from_file(
            path.encode(), C.llama_model_default_params()
        )
        if not model:
            raise SystemExit(f"llama.cpp cannot load {path}")
        params = C.llama_context_default_params()
        params.n_ctx = params.n_batch = context
        params.n_seq_max, params.kv_unified = sequences, True
        params.n_threads = params.n_threads_batch = threads
        self.ctx = C.llama_init_from_model(model, params)
        self.memory = C.llama_get_memory(self.ctx)
        self.vocab_size = C.llama_vocab_n_tokens(C.llama_model_get_vocab(model))
        self.batch = C.llama_batch_init(context, 0, 1)

    def feed(self, rows: list[Row]) -> list[NDArray[np.float32]]:
        """One forward pass; returns the wanted logits."""
        batch = self.batch
        batch.n_tokens = len(rows)
        for i, (token, position, sequence, wanted) in enumerate(rows):
            batch.token[i], batch.pos[i], batch.logits[i] = token, position, wanted
            batch.n_seq_id[i], batch.seq_id[i][0] = 1, sequence
        if C.llama_decode(self.ctx, batch):
            raise RuntimeError("llama_decode failed")
        logits = (
            C.llama_get_logits_ith(self.ctx, i) for i, row in enumerate(rows) if row[3]
        )
        return [np.ctypeslib.as_array(at, (self.vocab_size,)).copy() for at in logits]

    def fork(self, source: int, target: int, length: int) -> None:
        self.rewind(target, 0)
        C.llama_memory_seq_cp(self.memory, source, target, 0, length)

    def rewind(self, sequence: int, length: int) -> None:
        C.llama_memory_seq_rm(self.memory, sequence, length, -1)

    def clear(self) -> None:
        C.llama_memory_clear(self.memory, True)
