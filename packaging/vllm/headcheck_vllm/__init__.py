"""Headcheck's attention kernels as vLLM's `--attention-backend CUSTOM`."""

from .settings import why_release_is_refused


def register() -> None:
    """Every vLLM process calls this. It only names the backend, so nothing is loaded unless that is selected."""
    try:
        from vllm.v1.attention.backends.registry import AttentionBackendEnum, register_backend
    except ImportError:  # A vLLM this old has no CUSTOM backend, and says so to whoever asks for it.
        return
    register_backend(AttentionBackendEnum.CUSTOM, "headcheck_vllm.HeadcheckBackend")


def __getattr__(name: str) -> type:
    """vLLM asks for the class once it is selected. The release is judged before any of its internals are imported."""
    if name != "HeadcheckBackend":
        raise AttributeError(name)
    import vllm

    if reason := why_release_is_refused(vllm.__version__):
        raise RuntimeError(reason)
    from .backend import HeadcheckBackend

    return HeadcheckBackend
