"""Compiles a kernel's helpers no further than LLVM's intermediate code.

Numba optimises and assembles every function together with all that it calls, so a helper six calls deep is built
seven times. Leaving that to the kernel alone shortens the first run's wait.
"""

from types import SimpleNamespace
from typing import Any

from numba.core import codegen, compiler, types
from numba.core.types.misc import unliteral


class _ForLinkingOnly(codegen.JITCodeLibrary):  # type: ignore[misc]
    codegen = SimpleNamespace(set_env=lambda name, environment: None)  # there is no machine code to point at it

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _WithPrivateHelpers(codegen.JITCodeLibrary):  # type: ignore[misc]
    def _optimize_final_module(self) -> None:
        """LLVM may then drop the arguments that a helper never reads, which is five in seven of an array's."""
        for function in self._final_module.functions:
            if function.linkage.name == "linkonce_odr":
                function.linkage = "internal"
        super()._optimize_final_module()


class Compiler(compiler.Compiler):  # type: ignore[misc]
    def define_pipelines(self) -> Any:
        library = _ForLinkingOnly if self.state.flags.no_cpython_wrapper else _WithPrivateHelpers
        self.state.library = library(self.state.targetctx.codegen(), self.state.func_id.func_qualname)
        self.state.library.enable_object_caching()
        return super().define_pipelines()


def with_plain_types(dispatcher: Any) -> Any:
    """Pass every integer as an int64. Numba would compile a version for each width and each constant."""
    specialise = dispatcher.get_call_template

    def get_call_template(arguments: Any, keywords: Any) -> Any:
        plain = [types.int64 if isinstance(kind, types.Integer) else unliteral(kind) for kind in arguments]
        return specialise(plain, keywords)

    dispatcher.get_call_template = get_call_template
    return dispatcher
