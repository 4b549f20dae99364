"""From Python to LLVM's IR, by the few of Numba's passes that kernels need."""

from collections import defaultdict
from typing import Any

from numba.core import analysis, compiler, ir, lowering, typed_passes, untyped_passes
from numba.core.compiler_machinery import PassManager, register_pass

from centroidal.runtime.machine_code import KernelLibrary


class _Lower(lowering.Lower):
    """Numba puts most variables on the stack, and LLVM is slow to take nested tuples off it."""

    def _find_singly_assigned_variable(self) -> None:
        """These are kept as values: all that are assigned once, before any use can be reached."""
        self._singly_assigned_vars: set[str] = set()
        self._blk_local_varmap: dict[str, Any] = {}
        if self.generator_info is not None:
            return
        blocks = self.func_ir.blocks
        homes = defaultdict(list)
        for label, block in blocks.items():
            for assignment in block.find_insts(ir.Assign):
                homes[assignment.target.name].append(label)
        once = {name: labels[0] for name, labels in homes.items() if len(labels) == 1}
        dominators = analysis.compute_cfg_from_blocks(blocks).dominators()
        for label, names in analysis.compute_use_defs(blocks).usemap.items():
            for name in names & once.keys():
                if not (once[name] < label and once[name] in dominators.get(label, ())):
                    del once[name]
        self._singly_assigned_vars = once.keys() - analysis.must_use_alloca(blocks)

    def lower_binop(self, result: Any, expression: Any, operation: Any) -> Any:
        """As Numba's, but the typing context, which remembers, is asked for the operator."""
        if expression.static_rhs is not ir.UNDEFINED:
            return super().lower_binop(result, expression, operation)
        context, signature = self.context, self.fndesc.calltypes[expression]
        operands = [
            context.cast(self.builder, self.loadvar(side.name), self.typeof(side.name), kind)
            for side, kind in zip((expression.lhs, expression.rhs), signature.args, strict=True)
        ]
        typing = context.typing_context
        exact = typing.resolve_function_type(operation, signature.args, {})
        emit = context.get_function(typing.resolve_value_type(operation), exact)
        return context.cast(
            self.builder, emit(self.builder, operands), signature.return_type, result
        )


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.BaseNativeLowering):
    _name = "centroidal_lowering"
    lowering_class = _Lower


_PASSES = (
    untyped_passes.TranslateByteCode,
    untyped_passes.FixupArgs,
    untyped_passes.IRProcessing,
    untyped_passes.RewriteSemanticConstants,
    untyped_passes.DeadBranchPrune,
    untyped_passes.GenericRewrites,
    untyped_passes.ReconstructSSA,
    typed_passes.NopythonTypeInference,
    typed_passes.PreLowerStripPhis,
    typed_passes.InlineOverloads,
    _Lowering,
    typed_passes.NoPythonBackend,
)


class Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        state, passes = self.state, PassManager("centroidal")
        if not state.flags.no_cpython_wrapper:
            state.library = KernelLibrary(state.targetctx.codegen(), state.func_id.func_qualname)
        for step in _PASSES:
            passes.add_pass(step, step.name())
        passes.finalize()
        return [passes]
