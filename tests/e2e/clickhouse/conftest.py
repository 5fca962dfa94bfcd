from support.views import p, s  # noqa: F401
