"""The stand-in worker, with windowed and linear layers where the model's layer_types has them."""

from types import SimpleNamespace
from typing import Any

import standin_worker
from vllm.model_executor.layers.mamba.abstract import MambaBase
from vllm.model_executor.layers.mamba.mamba_utils import mamba_state_alignment
from vllm.model_executor.models import ModelRegistry
from vllm.platforms import current_platform
from vllm.v1.attention.backend import AttentionBackend, MultipleOf
from vllm.v1.attention.backends.registry import MambaAttentionBackendEnum
from vllm.v1.core.single_type_kv_cache_manager import FullAttentionManager, SlidingWindowManager
from vllm.v1.kv_cache_interface import AttentionSpec


class Backend(AttentionBackend):
    """Stands for a kernel that takes any multiple of 16 tokens."""

    @staticmethod
    def get_supported_kernel_block_sizes(*_: Any, **__: Any) -> list[MultipleOf]:
        return [MultipleOf(16)]

    @staticmethod
    def get_name() -> str:
        return "STANDIN"


class Worker(standin_worker.Worker):
    def load_model(self, **options: Any) -> None:
        super().load_model(**options)
        if self.model_config.is_hybrid:  # vLLM grows a block until it can hold a state
            current_platform._align_hybrid_block_size(self.vllm_config, Backend)

    def get_kv_cache_layer_configs(self) -> dict[str, Any]:
        kinds = self.model_config.hf_text_config.layer_types
        return {f"layers.{i}.attn": self.layer(kind) for i, kind in enumerate(kinds)}

    def layer(self, kind: str) -> Any:
        model = self.model_config
        if kind == "linear_attention":
            return self.linear_layer()
        spec = AttentionSpec(
            block_size=self.cache_config.block_size,
            num_kv_heads=model.get_num_kv_heads(self.parallel_config),
            head_size=model.get_head_size(),
            dtype=model.dtype,
        )
        if kind == "sliding_attention":
            return SlidingWindowManager.layer_config(spec, sliding_window=model.hf_text_config.sliding_window)
        return FullAttentionManager.layer_config(spec)

    def linear_layer(self) -> Any:
        config, model = self.vllm_config, self.model_config
        model_class, _ = ModelRegistry.resolve_model_cls(model.architecture, model_config=model)
        layer = SimpleNamespace(
            get_state_shape=lambda: model_class.get_mamba_state_shape_from_config(config),
            get_state_dtype=lambda: model_class.get_mamba_state_dtype_from_config(config),
            state_alignment=mamba_state_alignment(config),
            mamba_type=MambaAttentionBackendEnum.GDN_ATTN,
            is_kv_cache_tp_replicated=False,
        )
        return MambaBase.get_kv_cache_config(layer, config)
