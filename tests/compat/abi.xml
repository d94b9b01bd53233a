<abi-corpus version='2.1' soname='libjitney.so.0'>
  <elf-function-symbols>
    <elf-symbol name='jitney_buffer_acquire' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_buffer_release' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_buffer_set_sharing' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_buffer_view' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_cache_command' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_cache_export_only' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_check_faults' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_executor_adopt' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_executor_capture' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_executor_choose' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_executor_copy_result' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_executor_create' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_executor_destroy' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_executor_fence' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_executor_inputs' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_executor_launch' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_executor_stage' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_executor_statistics' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_executor_step' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_executor_vote' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_family_create' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_family_destroy' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_family_find' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_family_parameters' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_gather_index_k' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_hisparse_backup' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_hisparse_copy' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_hisparse_invalidate' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_hisparse_load' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_hisparse_load_drafts' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_hisparse_load_paged' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_hisparse_reset' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_hisparse_transfer' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_ignore_faults' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_converts' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_create' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_cubin' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_destroy' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_handle' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_hurry' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_info' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_launch' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_launch_typed' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_occupancy' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_parameters' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_poll' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_read' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_sibling' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_variable' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_wait' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kernel_write' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_cache_admit' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_cache_create' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_cache_describe' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_cache_destroy' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_cache_extend' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_cache_fork' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_cache_park' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_cache_read' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_cache_release' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_cache_reserve' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_cache_resume' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_cache_sizes' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_cache_status' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_cache_store_prompt' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_cache_truncate' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_step_abandon' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_step_attend' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_step_begin' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_step_end' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_step_load' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_step_locations' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_step_start_load' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_step_store' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_kv_step_wait' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_ladder' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_last_error' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_last_error_argument' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_list_ops' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_norm_rope_store_index_k' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_norm_rope_store_mla' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_prewarm' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_read_model' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_runtime_create' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_runtime_destroy' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_runtime_diagnose' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_runtime_recording' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_runtime_statistics' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_store_index_k' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_store_mla_bf16' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_store_mla_fp8' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_string_free' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_tensor_map_encode' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_tuned_family_create' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_tuned_family_destroy' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_tuned_family_find' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_tuned_family_launch' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_tuned_family_problem' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_tuned_family_report' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='jitney_version' version='JITNEY_0' is-default-version='yes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='boundary.cpp' language='LANG_C_plus_plus_14'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <pointer-type-def type-id='80f4b756' size-in-bits='64' id='7d3cd834'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='jitney_version' mangled-name='jitney_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_version@@JITNEY_0'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='jitney_last_error' mangled-name='jitney_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_last_error@@JITNEY_0'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='jitney_last_error_argument' mangled-name='jitney_last_error_argument' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_last_error_argument@@JITNEY_0'>
      <parameter type-id='7d3cd834' name='problem'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='jitney_string_free' mangled-name='jitney_string_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_string_free@@JITNEY_0'>
      <parameter type-id='26a90f95' name='text'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='buffer.cpp' language='LANG_C_plus_plus_14'>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='jitney_buffer_args' size-in-bits='320' is-struct='yes' visibility='default' id='56c3d76d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='tensor' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='owner' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='release' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_device' size-in-bits='64' is-struct='yes' visibility='default' id='989819f7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='type' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='id' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_dtype' size-in-bits='32' is-struct='yes' visibility='default' id='1a9bf47f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='code' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8'>
        <var-decl name='bits' type-id='b96825af' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16'>
        <var-decl name='lanes' type-id='149c6638' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_tensor' size-in-bits='384' is-struct='yes' visibility='default' id='e63005c8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='device' type-id='04b7094c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='ndim' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='dtype' type-id='f447937a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='shape' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='strides' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='byte_offset' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__uint16_t' type-id='f0981eeb' id='253c2d2a'/>
    <typedef-decl name='__uint64_t' type-id='f0981eec' id='8910171f'/>
    <typedef-decl name='__uint8_t' type-id='002ac4a6' id='c51d6389'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='jitney_buffer' type-id='0b26c58f' id='d84c9104'/>
    <typedef-decl name='jitney_buffer_args' type-id='56c3d76d' id='e1a5c8f0'/>
    <typedef-decl name='jitney_device' type-id='989819f7' id='04b7094c'/>
    <typedef-decl name='jitney_dtype' type-id='1a9bf47f' id='f447937a'/>
    <typedef-decl name='jitney_status' type-id='3ff5601b' id='0ceb7ca4'/>
    <typedef-decl name='jitney_tensor' type-id='e63005c8' id='1a6e04f3'/>
    <typedef-decl name='size_t' type-id='f0981eec' id='b59d7dce'/>
    <typedef-decl name='uint16_t' type-id='253c2d2a' id='149c6638'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <typedef-decl name='uint8_t' type-id='c51d6389' id='b96825af'/>
    <type-decl name='unsigned char' size-in-bits='8' id='002ac4a6'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eec'/>
    <type-decl name='unsigned short int' size-in-bits='16' id='f0981eeb'/>
    <qualified-type-def type-id='9da381c4' const='yes' id='f07b7694'/>
    <pointer-type-def type-id='f07b7694' size-in-bits='64' id='505bed1a'/>
    <qualified-type-def type-id='d84c9104' const='yes' id='3999a614'/>
    <pointer-type-def type-id='3999a614' size-in-bits='64' id='eae0b39a'/>
    <qualified-type-def type-id='e1a5c8f0' const='yes' id='7cee3fc0'/>
    <pointer-type-def type-id='7cee3fc0' size-in-bits='64' id='950e9d5e'/>
    <qualified-type-def type-id='1a6e04f3' const='yes' id='9fc0b3e3'/>
    <pointer-type-def type-id='9fc0b3e3' size-in-bits='64' id='455b056b'/>
    <pointer-type-def type-id='d84c9104' size-in-bits='64' id='0a5fb7f7'/>
    <pointer-type-def type-id='0a5fb7f7' size-in-bits='64' id='31ae70e7'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <class-decl name='jitney_buffer' is-struct='yes' visibility='default' is-declaration-only='yes' id='0b26c58f'/>
    <function-decl name='jitney_buffer_acquire' mangled-name='jitney_buffer_acquire' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_buffer_acquire@@JITNEY_0'>
      <parameter type-id='950e9d5e' name='args'/>
      <parameter type-id='31ae70e7' name='buffer'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_buffer_view' mangled-name='jitney_buffer_view' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_buffer_view@@JITNEY_0'>
      <parameter type-id='eae0b39a' name='buffer'/>
      <parameter type-id='63e171df' name='owner'/>
      <return type-id='455b056b'/>
    </function-decl>
    <function-decl name='jitney_buffer_release' mangled-name='jitney_buffer_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_buffer_release@@JITNEY_0'>
      <parameter type-id='0a5fb7f7' name='buffer'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='jitney_buffer_set_sharing' mangled-name='jitney_buffer_set_sharing' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_buffer_set_sharing@@JITNEY_0'>
      <parameter type-id='3ff5601b' name='enabled'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='executor.cpp' language='LANG_C_plus_plus_14'>
    <class-decl name='jitney_adopt_args' size-in-bits='448' is-struct='yes' visibility='default' id='304d25c7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bucket' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='variant' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='inputs' type-id='8d38bebe' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='outputs' type-id='8d38bebe' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='graph' type-id='517c3d72' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='replay_in_step' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_choice' size-in-bits='256' is-struct='yes' visibility='default' id='57243d2a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='variant' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bucket' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='tokens' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='index' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='fallback' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_decode_preset' size-in-bits='256' is-struct='yes' visibility='default' id='d28a0bf3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='page_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='pad_slot' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='pad_page' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='token_dtype' type-id='f447937a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='position_dtype' type-id='f447937a' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_executor_options' size-in-bits='1472' is-struct='yes' visibility='default' id='434739a5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='inputs' type-id='2ccb9d77' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='input_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='outputs' type-id='2ccb9d77' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='output_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='decode' type-id='6a9db1f0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='buckets' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='bucket_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='max_batch' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='max_model_len' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='dp_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='dp_rank' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='decode_batch_size_limit' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='num_decoding_tokens' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='variant_tokens' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='variant_tokens_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='step' type-id='9ebb5595' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='hook' type-id='7aac3f72' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='user_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='capture_stream' type-id='fd3608a2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='warmup_runs' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='device' type-id='04b7094c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='flags' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_frame' size-in-bits='832' is-struct='yes' visibility='default' id='e41ead8a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='inputs' type-id='8d38bebe' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='outputs' type-id='8d38bebe' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='results' type-id='8d38bebe' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='real_sequences' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='real_tokens' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='votes' type-id='895780fc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='vote_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='stream' type-id='fd3608a2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='variant' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='sequences' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='tokens' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='phase' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='800'>
        <var-decl name='fallback' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_step_args' size-in-bits='704' is-struct='yes' visibility='default' id='d7d666e9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='inputs' type-id='8d38bebe' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='input_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='tokens' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='sequences' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='variant' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='eager' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='longest_context' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='votes' type-id='895780fc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='vote_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='bucket' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_tensor_spec' size-in-bits='512' is-struct='yes' visibility='default' id='4708652e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='shape' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='ndim' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='dtype' type-id='f447937a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='varies' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='axis' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='flags' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='pad' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='pad_value' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='pad_page_size' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_vote' size-in-bits='192' is-struct='yes' visibility='default' id='0bcac8f9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='tokens' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='variant' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='can_replay' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='jitney_adopt_args' type-id='304d25c7' id='8f628ea8'/>
    <typedef-decl name='jitney_choice' type-id='57243d2a' id='df26a7f9'/>
    <typedef-decl name='jitney_decode_preset' type-id='d28a0bf3' id='e03ce92a'/>
    <typedef-decl name='jitney_executor' type-id='5aee0718' id='6347c4bb'/>
    <typedef-decl name='jitney_executor_options' type-id='434739a5' id='85194cb2'/>
    <typedef-decl name='jitney_frame' type-id='e41ead8a' id='aadcac2b'/>
    <typedef-decl name='jitney_graph' type-id='a31ee01f' id='517c3d72'/>
    <typedef-decl name='jitney_hook_fn' type-id='5419436e' id='7aac3f72'/>
    <typedef-decl name='jitney_runtime' type-id='eac143bf' id='c0ee5872'/>
    <typedef-decl name='jitney_step_args' type-id='d7d666e9' id='8aa4c3fc'/>
    <typedef-decl name='jitney_step_fn' type-id='231e4999' id='9ebb5595'/>
    <typedef-decl name='jitney_stream' type-id='075513f9' id='fd3608a2'/>
    <typedef-decl name='jitney_tensor_spec' type-id='4708652e' id='ef2b3277'/>
    <typedef-decl name='jitney_vote' type-id='0bcac8f9' id='ac5025ae'/>
    <pointer-type-def type-id='409deb97' size-in-bits='64' id='a31ee01f'/>
    <pointer-type-def type-id='20f43441' size-in-bits='64' id='075513f9'/>
    <pointer-type-def type-id='26a90f95' size-in-bits='64' id='9b23c9ad'/>
    <qualified-type-def type-id='8f628ea8' const='yes' id='f1fe70d8'/>
    <pointer-type-def type-id='f1fe70d8' size-in-bits='64' id='e58bccf6'/>
    <qualified-type-def type-id='e03ce92a' const='yes' id='8efe7c7a'/>
    <pointer-type-def type-id='8efe7c7a' size-in-bits='64' id='6a9db1f0'/>
    <qualified-type-def type-id='6347c4bb' const='yes' id='1b26a54b'/>
    <pointer-type-def type-id='1b26a54b' size-in-bits='64' id='1ed657b3'/>
    <qualified-type-def type-id='85194cb2' const='yes' id='66792b42'/>
    <pointer-type-def type-id='66792b42' size-in-bits='64' id='b8bf54b8'/>
    <qualified-type-def type-id='aadcac2b' const='yes' id='f996d37b'/>
    <pointer-type-def type-id='f996d37b' size-in-bits='64' id='396ea883'/>
    <pointer-type-def type-id='396ea883' size-in-bits='64' id='1233820b'/>
    <qualified-type-def type-id='8aa4c3fc' const='yes' id='03388c2c'/>
    <pointer-type-def type-id='03388c2c' size-in-bits='64' id='18046d72'/>
    <qualified-type-def type-id='455b056b' const='yes' id='25cdf520'/>
    <pointer-type-def type-id='25cdf520' size-in-bits='64' id='8d38bebe'/>
    <qualified-type-def type-id='ef2b3277' const='yes' id='cc9ff327'/>
    <pointer-type-def type-id='cc9ff327' size-in-bits='64' id='2ccb9d77'/>
    <qualified-type-def type-id='ac5025ae' const='yes' id='2bce08be'/>
    <pointer-type-def type-id='2bce08be' size-in-bits='64' id='895780fc'/>
    <pointer-type-def type-id='df26a7f9' size-in-bits='64' id='c8fe59c8'/>
    <pointer-type-def type-id='6347c4bb' size-in-bits='64' id='a115e64e'/>
    <pointer-type-def type-id='a115e64e' size-in-bits='64' id='f979af6c'/>
    <pointer-type-def type-id='c0ee5872' size-in-bits='64' id='a6b2f167'/>
    <pointer-type-def type-id='ac5025ae' size-in-bits='64' id='ebfdf7f1'/>
    <pointer-type-def type-id='e66e584d' size-in-bits='64' id='231e4999'/>
    <pointer-type-def type-id='244076b4' size-in-bits='64' id='5419436e'/>
    <class-decl name='CUgraph_st' is-struct='yes' visibility='default' is-declaration-only='yes' id='409deb97'/>
    <class-decl name='CUstream_st' is-struct='yes' visibility='default' is-declaration-only='yes' id='20f43441'/>
    <class-decl name='jitney_executor' is-struct='yes' visibility='default' is-declaration-only='yes' id='5aee0718'/>
    <function-decl name='jitney_executor_create' mangled-name='jitney_executor_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_executor_create@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='b8bf54b8' name='options'/>
      <parameter type-id='f979af6c' name='executor'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_executor_destroy' mangled-name='jitney_executor_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_executor_destroy@@JITNEY_0'>
      <parameter type-id='a115e64e' name='executor'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='jitney_executor_inputs' mangled-name='jitney_executor_inputs' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_executor_inputs@@JITNEY_0'>
      <parameter type-id='1ed657b3' name='executor'/>
      <parameter type-id='9b23c9ad' name='json'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_executor_capture' mangled-name='jitney_executor_capture' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_executor_capture@@JITNEY_0'>
      <parameter type-id='a115e64e' name='executor'/>
      <parameter type-id='505bed1a' name='variants'/>
      <parameter type-id='b59d7dce' name='variant_count'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_executor_adopt' mangled-name='jitney_executor_adopt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_executor_adopt@@JITNEY_0'>
      <parameter type-id='a115e64e' name='executor'/>
      <parameter type-id='e58bccf6' name='args'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_executor_vote' mangled-name='jitney_executor_vote' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_executor_vote@@JITNEY_0'>
      <parameter type-id='1ed657b3' name='executor'/>
      <parameter type-id='18046d72' name='args'/>
      <parameter type-id='ebfdf7f1' name='vote'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_executor_choose' mangled-name='jitney_executor_choose' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_executor_choose@@JITNEY_0'>
      <parameter type-id='1ed657b3' name='executor'/>
      <parameter type-id='18046d72' name='args'/>
      <parameter type-id='c8fe59c8' name='choice'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_executor_step' mangled-name='jitney_executor_step' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_executor_step@@JITNEY_0'>
      <parameter type-id='a115e64e' name='executor'/>
      <parameter type-id='18046d72' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <parameter type-id='1233820b' name='frame'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_executor_stage' mangled-name='jitney_executor_stage' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_executor_stage@@JITNEY_0'>
      <parameter type-id='a115e64e' name='executor'/>
      <parameter type-id='18046d72' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <parameter type-id='1233820b' name='frame'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_executor_launch' mangled-name='jitney_executor_launch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_executor_launch@@JITNEY_0'>
      <parameter type-id='a115e64e' name='executor'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_executor_fence' mangled-name='jitney_executor_fence' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_executor_fence@@JITNEY_0'>
      <parameter type-id='a115e64e' name='executor'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_executor_copy_result' mangled-name='jitney_executor_copy_result' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_executor_copy_result@@JITNEY_0'>
      <parameter type-id='a115e64e' name='executor'/>
      <parameter type-id='b59d7dce' name='output'/>
      <parameter type-id='455b056b' name='destination'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_executor_statistics' mangled-name='jitney_executor_statistics' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_executor_statistics@@JITNEY_0'>
      <parameter type-id='1ed657b3' name='executor'/>
      <parameter type-id='9b23c9ad' name='json'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <class-decl name='jitney_runtime' is-struct='yes' visibility='default' is-declaration-only='yes' id='eac143bf'/>
    <function-type size-in-bits='64' id='e66e584d'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='396ea883'/>
      <return type-id='3ff5601b'/>
    </function-type>
    <function-type size-in-bits='64' id='244076b4'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='396ea883'/>
      <return type-id='3ff5601b'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='family.cpp' language='LANG_C_plus_plus_14'>
    <class-decl name='jitney_header' size-in-bits='128' is-struct='yes' visibility='default' id='b10a7d0c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='text' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_kernel_options' size-in-bits='1408' is-struct='yes' visibility='default' id='053eb131'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='code' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='source' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='entry' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='defines' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='define_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='options' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='option_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='include_paths' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='include_path_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='headers' type-id='03ab4d5b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='header_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='op' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='op_params' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='arch' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='device' type-id='04b7094c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='compiler' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='siblings' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='sibling_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='cubin' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='cubin_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='convert' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_value' size-in-bits='128' is-struct='yes' visibility='default' id='efc92506'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='integer' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='jitney_family' type-id='768b1f25' id='011168ee'/>
    <typedef-decl name='jitney_header' type-id='b10a7d0c' id='810ca843'/>
    <typedef-decl name='jitney_kernel' type-id='a2f7a5cc' id='e4c9a383'/>
    <typedef-decl name='jitney_kernel_options' type-id='053eb131' id='c8e33a0a'/>
    <typedef-decl name='jitney_value' type-id='efc92506' id='bbbe1a43'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <pointer-type-def type-id='13956559' size-in-bits='64' id='472eb409'/>
    <qualified-type-def type-id='810ca843' const='yes' id='b3b80233'/>
    <pointer-type-def type-id='b3b80233' size-in-bits='64' id='03ab4d5b'/>
    <qualified-type-def type-id='c8e33a0a' const='yes' id='6b6ba6fa'/>
    <pointer-type-def type-id='6b6ba6fa' size-in-bits='64' id='ea779970'/>
    <qualified-type-def type-id='bbbe1a43' const='yes' id='a4406d33'/>
    <pointer-type-def type-id='a4406d33' size-in-bits='64' id='aa6bbe5b'/>
    <pointer-type-def type-id='011168ee' size-in-bits='64' id='4ae98af5'/>
    <pointer-type-def type-id='4ae98af5' size-in-bits='64' id='cca59d0d'/>
    <pointer-type-def type-id='e4c9a383' size-in-bits='64' id='2600c3da'/>
    <pointer-type-def type-id='2600c3da' size-in-bits='64' id='c33472d0'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <function-decl name='jitney_family_create' mangled-name='jitney_family_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_family_create@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='ea779970' name='options'/>
      <parameter type-id='cca59d0d' name='family'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_family_destroy' mangled-name='jitney_family_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_family_destroy@@JITNEY_0'>
      <parameter type-id='4ae98af5' name='family'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='jitney_family_parameters' mangled-name='jitney_family_parameters' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_family_parameters@@JITNEY_0'>
      <parameter type-id='4ae98af5' name='family'/>
      <parameter type-id='472eb409' name='names'/>
      <parameter type-id='78c01427' name='count'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_family_find' mangled-name='jitney_family_find' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_family_find@@JITNEY_0'>
      <parameter type-id='4ae98af5' name='family'/>
      <parameter type-id='aa6bbe5b' name='values'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='c33472d0' name='kernel'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <class-decl name='jitney_family' is-struct='yes' visibility='default' is-declaration-only='yes' id='768b1f25'/>
    <class-decl name='jitney_kernel' is-struct='yes' visibility='default' is-declaration-only='yes' id='a2f7a5cc'/>
  </abi-instr>
  <abi-instr address-size='64' path='kernel.cpp' language='LANG_C_plus_plus_14'>
    <class-decl name='jitney_extent' size-in-bits='96' is-struct='yes' visibility='default' id='096868a5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='x' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='y' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='z' type-id='8f92235e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_launch_options' size-in-bits='448' is-struct='yes' visibility='default' id='793666c3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='grid' type-id='41fd2896' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='block' type-id='41fd2896' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='cluster' type-id='41fd2896' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='shared_bytes' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='cooperative' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='416'>
        <var-decl name='dependent' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_type' size-in-bits='128' is-struct='yes' visibility='default' id='d66ea371'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kind' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='dtype' type-id='f447937a' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint32_t' type-id='f0981eed' id='62f1140c'/>
    <typedef-decl name='jitney_extent' type-id='096868a5' id='41fd2896'/>
    <typedef-decl name='jitney_launch_options' type-id='793666c3' id='a8c420c8'/>
    <typedef-decl name='jitney_type' type-id='d66ea371' id='a8fe5dba'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eed'/>
    <pointer-type-def type-id='dc9d9e5d' size-in-bits='64' id='bd6d51ed'/>
    <pointer-type-def type-id='bd6d51ed' size-in-bits='64' id='fa17bc45'/>
    <qualified-type-def type-id='a8c420c8' const='yes' id='509bf478'/>
    <pointer-type-def type-id='509bf478' size-in-bits='64' id='37819d16'/>
    <qualified-type-def type-id='a8fe5dba' const='yes' id='a455206a'/>
    <pointer-type-def type-id='a455206a' size-in-bits='64' id='f201c4c0'/>
    <pointer-type-def type-id='f201c4c0' size-in-bits='64' id='e2c8fc5e'/>
    <qualified-type-def type-id='b59d7dce' const='yes' id='d0fa5dde'/>
    <pointer-type-def type-id='d0fa5dde' size-in-bits='64' id='ee21e71c'/>
    <pointer-type-def type-id='3ff5601b' size-in-bits='64' id='4aafb922'/>
    <pointer-type-def type-id='04b7094c' size-in-bits='64' id='f77e734f'/>
    <qualified-type-def type-id='eaa32e2f' const='yes' id='83be723c'/>
    <pointer-type-def type-id='83be723c' size-in-bits='64' id='7acd98a2'/>
    <class-decl name='CUkern_st' is-struct='yes' visibility='default' is-declaration-only='yes' id='dc9d9e5d'/>
    <class-decl name='CUstream_st' is-struct='yes' visibility='default' is-declaration-only='yes' id='20f43442'/>
    <function-decl name='jitney_kernel_create' mangled-name='jitney_kernel_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_create@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='ea779970' name='options'/>
      <parameter type-id='c33472d0' name='kernel'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kernel_sibling' mangled-name='jitney_kernel_sibling' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_sibling@@JITNEY_0'>
      <parameter type-id='2600c3da' name='kernel'/>
      <parameter type-id='80f4b756' name='entry'/>
      <parameter type-id='c33472d0' name='sibling'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kernel_converts' mangled-name='jitney_kernel_converts' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_converts@@JITNEY_0'>
      <parameter type-id='2600c3da' name='kernel'/>
      <parameter type-id='4aafb922' name='converts'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kernel_destroy' mangled-name='jitney_kernel_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_destroy@@JITNEY_0'>
      <parameter type-id='2600c3da' name='kernel'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='jitney_kernel_poll' mangled-name='jitney_kernel_poll' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_poll@@JITNEY_0'>
      <parameter type-id='2600c3da' name='kernel'/>
      <parameter type-id='4aafb922' name='done'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kernel_hurry' mangled-name='jitney_kernel_hurry' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_hurry@@JITNEY_0'>
      <parameter type-id='2600c3da' name='kernel'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kernel_wait' mangled-name='jitney_kernel_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_wait@@JITNEY_0'>
      <parameter type-id='2600c3da' name='kernel'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kernel_info' mangled-name='jitney_kernel_info' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_info@@JITNEY_0'>
      <parameter type-id='2600c3da' name='kernel'/>
      <parameter type-id='9b23c9ad' name='json'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kernel_cubin' mangled-name='jitney_kernel_cubin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_cubin@@JITNEY_0'>
      <parameter type-id='2600c3da' name='kernel'/>
      <parameter type-id='63e171df' name='data'/>
      <parameter type-id='78c01427' name='size'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kernel_parameters' mangled-name='jitney_kernel_parameters' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_parameters@@JITNEY_0'>
      <parameter type-id='2600c3da' name='kernel'/>
      <parameter type-id='e2c8fc5e' name='types'/>
      <parameter type-id='78c01427' name='count'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kernel_launch' mangled-name='jitney_kernel_launch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_launch@@JITNEY_0'>
      <parameter type-id='2600c3da' name='kernel'/>
      <parameter type-id='37819d16' name='options'/>
      <parameter type-id='7acd98a2' name='arguments'/>
      <parameter type-id='ee21e71c' name='sizes'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kernel_launch_typed' mangled-name='jitney_kernel_launch_typed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_launch_typed@@JITNEY_0'>
      <parameter type-id='2600c3da' name='kernel'/>
      <parameter type-id='37819d16' name='options'/>
      <parameter type-id='7acd98a2' name='arguments'/>
      <parameter type-id='f201c4c0' name='types'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kernel_occupancy' mangled-name='jitney_kernel_occupancy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_occupancy@@JITNEY_0'>
      <parameter type-id='2600c3da' name='kernel'/>
      <parameter type-id='37819d16' name='options'/>
      <parameter type-id='4aafb922' name='blocks_per_sm'/>
      <parameter type-id='4aafb922' name='blocks'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kernel_handle' mangled-name='jitney_kernel_handle' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_handle@@JITNEY_0'>
      <parameter type-id='2600c3da' name='kernel'/>
      <parameter type-id='fa17bc45' name='handle'/>
      <parameter type-id='f77e734f' name='device'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kernel_variable' mangled-name='jitney_kernel_variable' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_variable@@JITNEY_0'>
      <parameter type-id='2600c3da' name='kernel'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='63e171df' name='address'/>
      <parameter type-id='78c01427' name='size'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kernel_read' mangled-name='jitney_kernel_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_read@@JITNEY_0'>
      <parameter type-id='2600c3da' name='kernel'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='eaa32e2f' name='data'/>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kernel_write' mangled-name='jitney_kernel_write' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kernel_write@@JITNEY_0'>
      <parameter type-id='2600c3da' name='kernel'/>
      <parameter type-id='80f4b756' name='name'/>
      <parameter type-id='eaa32e2f' name='data'/>
      <parameter type-id='b59d7dce' name='size'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='kv_cache.cpp' language='LANG_C_plus_plus_14'>
    <class-decl name='jitney_kv_attend_args' size-in-bits='448' is-struct='yes' visibility='default' id='c0e1a89b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='layer' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='rows' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='select' type-id='0d638d02' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='attend' type-id='a03a7294' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='user_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='parts' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_kv_cache_info' size-in-bits='640' is-struct='yes' visibility='default' id='b843e626'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='top_k' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='queries' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='hot_buffer_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='row_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='row_values' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='group_count' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='layer_count' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='layers' type-id='d35a4468' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='block_table' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='counters' type-id='455b056b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_kv_cache_options' size-in-bits='1280' is-struct='yes' visibility='default' id='dbacd6d8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='config' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='config_json' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='max_requests' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='max_length' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='queries' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='first_layer' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='end_layer' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='host_tokens' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='extent_tokens' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='hot_buffer_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='gpu_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='index_tokens' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='index_keys' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='864'>
        <var-decl name='dtype' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='scale_format' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='928'>
        <var-decl name='policy' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='device' type-id='04b7094c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='host_memory' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='gpu_memory' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='rank' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1184'>
        <var-decl name='ranks' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='timeout_ms' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_kv_cache_state' size-in-bits='512' is-struct='yes' visibility='default' id='2f2d220b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='free_requests' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='free_host_tokens' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='free_index_tokens' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='slots' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='hits' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='misses' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='broken' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='broken_count' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_kv_layer' size-in-bits='320' is-struct='yes' visibility='default' id='8ef91f2e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='number' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='group' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='pool' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='index_keys' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='selects' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_kv_load_args' size-in-bits='256' is-struct='yes' visibility='default' id='43e20d8b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='layer' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='tokens' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='rows' type-id='455b056b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_kv_part' size-in-bits='128' is-struct='yes' visibility='default' id='43f8a59c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='first' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='count' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_kv_read_args' size-in-bits='448' is-struct='yes' visibility='default' id='4ebc96ef'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='layer' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='out' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='request' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='start' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='tokens' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='rows' type-id='455b056b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_kv_step_args' size-in-bits='320' is-struct='yes' visibility='default' id='4c04e515'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='requests' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='lengths' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='num_real_reqs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='no_side_stream' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_kv_tokens' size-in-bits='384' is-struct='yes' visibility='default' id='f6f02d8b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='layer' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='k_nope' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='k_rope' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='index_key' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='where' type-id='455b056b' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='jitney_kv_attend_args' type-id='c0e1a89b' id='598c9104'/>
    <typedef-decl name='jitney_kv_cache' type-id='5f62cf2d' id='7dcf3faa'/>
    <typedef-decl name='jitney_kv_cache_info' type-id='b843e626' id='a2ecb49b'/>
    <typedef-decl name='jitney_kv_cache_options' type-id='dbacd6d8' id='965f640b'/>
    <typedef-decl name='jitney_kv_cache_state' type-id='2f2d220b' id='1c423240'/>
    <typedef-decl name='jitney_kv_layer' type-id='8ef91f2e' id='2f1cf1f5'/>
    <typedef-decl name='jitney_kv_load_args' type-id='43e20d8b' id='833ba9d8'/>
    <typedef-decl name='jitney_kv_part' type-id='43f8a59c' id='15017005'/>
    <typedef-decl name='jitney_kv_read_args' type-id='4ebc96ef' id='f50d2810'/>
    <typedef-decl name='jitney_kv_step_args' type-id='4c04e515' id='bfb67e52'/>
    <typedef-decl name='jitney_kv_tokens' type-id='f6f02d8b' id='cc310462'/>
    <qualified-type-def type-id='598c9104' const='yes' id='6dee6df4'/>
    <pointer-type-def type-id='6dee6df4' size-in-bits='64' id='ec56f47a'/>
    <qualified-type-def type-id='7dcf3faa' const='yes' id='0cc1757a'/>
    <pointer-type-def type-id='0cc1757a' size-in-bits='64' id='648bacf0'/>
    <qualified-type-def type-id='a2ecb49b' const='yes' id='9083486b'/>
    <pointer-type-def type-id='9083486b' size-in-bits='64' id='bfaabe53'/>
    <qualified-type-def type-id='965f640b' const='yes' id='6acfc2db'/>
    <pointer-type-def type-id='6acfc2db' size-in-bits='64' id='160fe163'/>
    <qualified-type-def type-id='1c423240' const='yes' id='fada6950'/>
    <pointer-type-def type-id='fada6950' size-in-bits='64' id='5fd40b0e'/>
    <qualified-type-def type-id='2f1cf1f5' const='yes' id='22904105'/>
    <pointer-type-def type-id='22904105' size-in-bits='64' id='98169cfd'/>
    <qualified-type-def type-id='98169cfd' const='yes' id='29330ad2'/>
    <pointer-type-def type-id='29330ad2' size-in-bits='64' id='d35a4468'/>
    <qualified-type-def type-id='833ba9d8' const='yes' id='09472f08'/>
    <pointer-type-def type-id='09472f08' size-in-bits='64' id='bd0f3286'/>
    <qualified-type-def type-id='15017005' const='yes' id='32d67895'/>
    <pointer-type-def type-id='32d67895' size-in-bits='64' id='c6a014ad'/>
    <qualified-type-def type-id='f50d2810' const='yes' id='bcceafe0'/>
    <pointer-type-def type-id='bcceafe0' size-in-bits='64' id='035ebafe'/>
    <qualified-type-def type-id='bfb67e52' const='yes' id='dfb536e2'/>
    <pointer-type-def type-id='dfb536e2' size-in-bits='64' id='f2453cd8'/>
    <qualified-type-def type-id='cc310462' const='yes' id='827e0712'/>
    <pointer-type-def type-id='827e0712' size-in-bits='64' id='a4655d28'/>
    <pointer-type-def type-id='455b056b' size-in-bits='64' id='6f494553'/>
    <pointer-type-def type-id='9da381c4' size-in-bits='64' id='cb785ebf'/>
    <pointer-type-def type-id='7dcf3faa' size-in-bits='64' id='79788ded'/>
    <pointer-type-def type-id='79788ded' size-in-bits='64' id='ffc73045'/>
    <pointer-type-def type-id='112f2762' size-in-bits='64' id='a03a7294'/>
    <pointer-type-def type-id='56a4fbc0' size-in-bits='64' id='0d638d02'/>
    <class-decl name='CUstream_st' is-struct='yes' visibility='default' is-declaration-only='yes' id='20f43443'/>
    <class-decl name='jitney_kv_cache' is-struct='yes' visibility='default' is-declaration-only='yes' id='5f62cf2d'/>
    <function-decl name='jitney_kv_cache_sizes' mangled-name='jitney_kv_cache_sizes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_cache_sizes@@JITNEY_0'>
      <parameter type-id='160fe163' name='options'/>
      <parameter type-id='cb785ebf' name='host_bytes'/>
      <parameter type-id='cb785ebf' name='gpu_bytes'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_cache_create' mangled-name='jitney_kv_cache_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_cache_create@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='160fe163' name='options'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <parameter type-id='ffc73045' name='cache'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_cache_destroy' mangled-name='jitney_kv_cache_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_cache_destroy@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='jitney_kv_cache_describe' mangled-name='jitney_kv_cache_describe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_cache_describe@@JITNEY_0'>
      <parameter type-id='648bacf0' name='cache'/>
      <return type-id='bfaabe53'/>
    </function-decl>
    <function-decl name='jitney_kv_cache_status' mangled-name='jitney_kv_cache_status' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_cache_status@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <return type-id='5fd40b0e'/>
    </function-decl>
    <function-decl name='jitney_kv_cache_admit' mangled-name='jitney_kv_cache_admit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_cache_admit@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='9da381c4' name='prompt_length'/>
      <parameter type-id='9da381c4' name='max_length'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <parameter type-id='cb785ebf' name='request'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_cache_reserve' mangled-name='jitney_kv_cache_reserve' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_cache_reserve@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='9da381c4' name='request'/>
      <parameter type-id='9da381c4' name='max_length'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_cache_extend' mangled-name='jitney_kv_cache_extend' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_cache_extend@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='9da381c4' name='request'/>
      <parameter type-id='9da381c4' name='length'/>
      <parameter type-id='9da381c4' name='new_length'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_cache_truncate' mangled-name='jitney_kv_cache_truncate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_cache_truncate@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='9da381c4' name='request'/>
      <parameter type-id='9da381c4' name='length'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_cache_fork' mangled-name='jitney_kv_cache_fork' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_cache_fork@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='9da381c4' name='request'/>
      <parameter type-id='9da381c4' name='length'/>
      <parameter type-id='9da381c4' name='max_length'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <parameter type-id='cb785ebf' name='child'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_cache_park' mangled-name='jitney_kv_cache_park' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_cache_park@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='9da381c4' name='request'/>
      <parameter type-id='9da381c4' name='length'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_cache_resume' mangled-name='jitney_kv_cache_resume' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_cache_resume@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='9da381c4' name='request'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_cache_release' mangled-name='jitney_kv_cache_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_cache_release@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='9da381c4' name='request'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_cache_store_prompt' mangled-name='jitney_kv_cache_store_prompt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_cache_store_prompt@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='9da381c4' name='request'/>
      <parameter type-id='9da381c4' name='start'/>
      <parameter type-id='a4655d28' name='tokens'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_cache_read' mangled-name='jitney_kv_cache_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_cache_read@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='035ebafe' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_step_begin' mangled-name='jitney_kv_step_begin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_step_begin@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='f2453cd8' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_step_store' mangled-name='jitney_kv_step_store' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_step_store@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='c6a014ad' name='part'/>
      <parameter type-id='a4655d28' name='tokens'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_step_locations' mangled-name='jitney_kv_step_locations' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_step_locations@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='455b056b' name='rows'/>
      <parameter type-id='455b056b' name='index_keys'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_step_load' mangled-name='jitney_kv_step_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_step_load@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='c6a014ad' name='part'/>
      <parameter type-id='bd0f3286' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_step_start_load' mangled-name='jitney_kv_step_start_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_step_start_load@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='c6a014ad' name='part'/>
      <parameter type-id='bd0f3286' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_step_wait' mangled-name='jitney_kv_step_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_step_wait@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='c6a014ad' name='part'/>
      <parameter type-id='9da381c4' name='layer'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_step_attend' mangled-name='jitney_kv_step_attend' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_step_attend@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='ec56f47a' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_step_end' mangled-name='jitney_kv_step_end' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_step_end@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_kv_step_abandon' mangled-name='jitney_kv_step_abandon' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_kv_step_abandon@@JITNEY_0'>
      <parameter type-id='79788ded' name='cache'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-type size-in-bits='64' id='112f2762'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='15017005'/>
      <return type-id='3ff5601b'/>
    </function-type>
    <function-type size-in-bits='64' id='56a4fbc0'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='15017005'/>
      <parameter type-id='6f494553'/>
      <return type-id='3ff5601b'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='ladder.cpp' language='LANG_C_plus_plus_14'>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <class-decl name='jitney_ladder_args' size-in-bits='704' is-struct='yes' visibility='default' id='c1b1db7f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kind' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='max' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='min' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='count' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='multiple_of' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='sizes' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='steps' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='size_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='costs' type-id='a6370261' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='cost_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='jitney_ladder_args' type-id='c1b1db7f' id='f22745f2'/>
    <qualified-type-def type-id='a0eb0f08' const='yes' id='c80c3491'/>
    <pointer-type-def type-id='c80c3491' size-in-bits='64' id='a6370261'/>
    <qualified-type-def type-id='f22745f2' const='yes' id='34df6622'/>
    <pointer-type-def type-id='34df6622' size-in-bits='64' id='43ad9e98'/>
    <function-decl name='jitney_ladder' mangled-name='jitney_ladder' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_ladder@@JITNEY_0'>
      <parameter type-id='43ad9e98' name='args'/>
      <parameter type-id='cb785ebf' name='rungs'/>
      <parameter type-id='b59d7dce' name='capacity'/>
      <parameter type-id='78c01427' name='count'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='ops.cpp' language='LANG_C_plus_plus_14'>
    <class-decl name='jitney_gather_index_k_args' size-in-bits='448' is-struct='yes' visibility='default' id='21e77ee9'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='index_k_with_scale' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='block_table' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='cu_seq_lens' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='key_out' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='scale_out' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='page_size' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_hisparse_backup_args' size-in-bits='1216' is-struct='yes' visibility='default' id='8a01af17'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='req_pool_indices' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='seq_lens' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='device_buffer_locs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='host_cache_locs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='device_ptrs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='host_ptrs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='device_strides' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='host_strides' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='accepted' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='num_real_reqs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='lost' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='item_size_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='hot_buffer_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='queries' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='device_rows' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='host_rows' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='pool_page_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='layout' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1184'>
        <var-decl name='num_blocks' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_hisparse_copy_args' size-in-bits='832' is-struct='yes' visibility='default' id='c54d9ec6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='miss_src' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='miss_dst' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='miss_count' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='num_real_reqs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='host_cache' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='device_buffer' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='host_cache_v' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='device_buffer_v' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='item_size_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='layout' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='672'>
        <var-decl name='num_blocks' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='pool_page_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='num_layers' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_hisparse_invalidate_args' size-in-bits='448' is-struct='yes' visibility='default' id='e0430d92'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='tag_ptrs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='req_pool_indices' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='stale_blocks' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='state_rows' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='hot_buffer_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='page_size' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_hisparse_load_args' size-in-bits='1792' is-struct='yes' visibility='default' id='1828c5c5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='top_k_tokens' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='top_k_device_locs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='req_pool_indices' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='seq_lens' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='device_buffer_tokens' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='device_buffer_locs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='lru_slots' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='host_cache_locs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='host_cache' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='device_buffer' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='num_real_reqs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='host_cache_v' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='device_buffer_v' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='miss_src' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='miss_dst' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='miss_count' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='counters' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='item_size_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='num_top_k' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='hot_buffer_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='layout' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1376'>
        <var-decl name='skip_io' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='pool_page_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='num_layers' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='workspace' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='policy' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1664'>
        <var-decl name='sparse_block_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1728'>
        <var-decl name='always_report' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_hisparse_load_drafts_args' size-in-bits='1216' is-struct='yes' visibility='default' id='975e207c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='top_k_tokens' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='top_k_device_locs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='req_pool_indices' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='seq_lens' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='device_buffer_tokens' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='device_buffer_locs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='slot_ages' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='scratch_locs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='host_cache_locs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='host_cache' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='device_buffer' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='miss_src' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='miss_dst' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='miss_count' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='num_real_reqs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='item_size_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='num_layers' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='skip_io' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_hisparse_load_paged_args' size-in-bits='1600' is-struct='yes' visibility='default' id='d6d94e97'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='top_k_tokens' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='top_k_device_locs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='request_ids' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='req_pool_indices' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='device_buffer_tags' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='lru_slots' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='host_block_table' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='slot_block_table' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='host_cache' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='device_buffer' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='resident_block_table' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='num_real_queries' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='strided_locs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='valid_counts' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='miss_src' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='miss_dst' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='miss_count' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='counters' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='overflows' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='item_size_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='hot_buffer_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='queries' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='page_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='page_stride' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_hisparse_reset_args' size-in-bits='384' is-struct='yes' visibility='default' id='5a839b66'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='req_pool_indices' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='seq_lens' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='device_buffer_tokens' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='lru_slots' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='hot_buffer_size' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_hisparse_transfer_args' size-in-bits='768' is-struct='yes' visibility='default' id='7bfd02c0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='src_ptrs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='dst_ptrs' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='src_indices' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='dst_indices' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='item_size_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='src_rows' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='dst_rows' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='layout' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='num_blocks' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='src_strides' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='dst_strides' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='pool_page_size' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_norm_rope_store_index_k_args' size-in-bits='704' is-struct='yes' visibility='default' id='2e1bec21'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='key' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='index_k_with_scale' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='out_cache_loc' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='weight' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='bias' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='eps' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='cos_sin_cache' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='positions' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='page_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='rope_pairs' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='672'>
        <var-decl name='hadamard' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_norm_rope_store_mla_args' size-in-bits='576' is-struct='yes' visibility='default' id='93017c63'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='kv' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='kv_cache' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='out_cache_loc' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='weight' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='eps' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='freqs_cis' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='positions' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='pool_page_size' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_store_index_k_args' size-in-bits='576' is-struct='yes' visibility='default' id='664fa615'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='key' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='index_k_with_scale' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='out_cache_loc' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='page_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='scale_format' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='rounding' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='num_shards' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='shard' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='saturate_nan' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_store_mla_bf16_args' size-in-bits='576' is-struct='yes' visibility='default' id='95b9d873'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='k_nope' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='k_rope' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='kv_cache' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='out_cache_loc' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='location_map' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='num_shards' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='shard' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='skip_location_zero' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_store_mla_fp8_args' size-in-bits='896' is-struct='yes' visibility='default' id='6799d3c4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='k_nope' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='k_rope' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='kv_cache' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='out_cache_loc' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='layout' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='scale_format' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='pool_page_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='item_size_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='location_map' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='num_shards' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='shard' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='skip_location_zero' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='scale_by_reciprocal' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='saturate_nan' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='jitney_gather_index_k_args' type-id='21e77ee9' id='eb9a39f4'/>
    <typedef-decl name='jitney_hisparse_backup_args' type-id='8a01af17' id='fce0f484'/>
    <typedef-decl name='jitney_hisparse_copy_args' type-id='c54d9ec6' id='1eab85d1'/>
    <typedef-decl name='jitney_hisparse_invalidate_args' type-id='e0430d92' id='01c6cde5'/>
    <typedef-decl name='jitney_hisparse_load_args' type-id='1828c5c5' id='e2e33c5e'/>
    <typedef-decl name='jitney_hisparse_load_drafts_args' type-id='975e207c' id='6693204d'/>
    <typedef-decl name='jitney_hisparse_load_paged_args' type-id='d6d94e97' id='69a215b8'/>
    <typedef-decl name='jitney_hisparse_reset_args' type-id='5a839b66' id='0696b4b3'/>
    <typedef-decl name='jitney_hisparse_transfer_args' type-id='7bfd02c0' id='d8edd89f'/>
    <typedef-decl name='jitney_norm_rope_store_index_k_args' type-id='2e1bec21' id='7e0b7612'/>
    <typedef-decl name='jitney_norm_rope_store_mla_args' type-id='93017c63' id='b8bd5738'/>
    <typedef-decl name='jitney_store_index_k_args' type-id='664fa615' id='5fa277ba'/>
    <typedef-decl name='jitney_store_mla_bf16_args' type-id='95b9d873' id='3df1354e'/>
    <typedef-decl name='jitney_store_mla_fp8_args' type-id='6799d3c4' id='34639657'/>
    <qualified-type-def type-id='eb9a39f4' const='yes' id='36cff1a4'/>
    <pointer-type-def type-id='36cff1a4' size-in-bits='64' id='d759428a'/>
    <qualified-type-def type-id='fce0f484' const='yes' id='da3367d4'/>
    <pointer-type-def type-id='da3367d4' size-in-bits='64' id='7cecb4da'/>
    <qualified-type-def type-id='1eab85d1' const='yes' id='33f7b561'/>
    <pointer-type-def type-id='33f7b561' size-in-bits='64' id='19f26511'/>
    <qualified-type-def type-id='01c6cde5' const='yes' id='0b9d0875'/>
    <pointer-type-def type-id='0b9d0875' size-in-bits='64' id='a7342d8d'/>
    <qualified-type-def type-id='e2e33c5e' const='yes' id='4a7f83ae'/>
    <pointer-type-def type-id='4a7f83ae' size-in-bits='64' id='cabc08cc'/>
    <qualified-type-def type-id='6693204d' const='yes' id='5833187d'/>
    <pointer-type-def type-id='5833187d' size-in-bits='64' id='2f6f50f5'/>
    <qualified-type-def type-id='69a215b8' const='yes' id='88485d48'/>
    <pointer-type-def type-id='88485d48' size-in-bits='64' id='ebeb0146'/>
    <qualified-type-def type-id='0696b4b3' const='yes' id='ef021303'/>
    <pointer-type-def type-id='ef021303' size-in-bits='64' id='6944298b'/>
    <qualified-type-def type-id='d8edd89f' const='yes' id='c8d9442f'/>
    <pointer-type-def type-id='c8d9442f' size-in-bits='64' id='330613df'/>
    <qualified-type-def type-id='7e0b7612' const='yes' id='33f3f622'/>
    <pointer-type-def type-id='33f3f622' size-in-bits='64' id='d10c4e98'/>
    <qualified-type-def type-id='b8bd5738' const='yes' id='2d4334c8'/>
    <pointer-type-def type-id='2d4334c8' size-in-bits='64' id='22cc3fc6'/>
    <qualified-type-def type-id='5fa277ba' const='yes' id='a124b9aa'/>
    <pointer-type-def type-id='a124b9aa' size-in-bits='64' id='2cd00480'/>
    <qualified-type-def type-id='3df1354e' const='yes' id='7279bafe'/>
    <pointer-type-def type-id='7279bafe' size-in-bits='64' id='09a11bbc'/>
    <qualified-type-def type-id='34639657' const='yes' id='32926e67'/>
    <pointer-type-def type-id='32926e67' size-in-bits='64' id='e983a337'/>
    <class-decl name='CUstream_st' is-struct='yes' visibility='default' is-declaration-only='yes' id='20f43444'/>
    <function-decl name='jitney_store_index_k' mangled-name='jitney_store_index_k' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_store_index_k@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='2cd00480' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_gather_index_k' mangled-name='jitney_gather_index_k' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_gather_index_k@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='d759428a' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_store_mla_fp8' mangled-name='jitney_store_mla_fp8' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_store_mla_fp8@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='e983a337' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_hisparse_load' mangled-name='jitney_hisparse_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_hisparse_load@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='cabc08cc' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_hisparse_copy' mangled-name='jitney_hisparse_copy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_hisparse_copy@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='19f26511' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_hisparse_transfer' mangled-name='jitney_hisparse_transfer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_hisparse_transfer@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='330613df' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_hisparse_reset' mangled-name='jitney_hisparse_reset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_hisparse_reset@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='6944298b' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_hisparse_backup' mangled-name='jitney_hisparse_backup' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_hisparse_backup@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='7cecb4da' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_hisparse_load_paged' mangled-name='jitney_hisparse_load_paged' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_hisparse_load_paged@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='ebeb0146' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_hisparse_invalidate' mangled-name='jitney_hisparse_invalidate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_hisparse_invalidate@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='a7342d8d' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_hisparse_load_drafts' mangled-name='jitney_hisparse_load_drafts' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_hisparse_load_drafts@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='2f6f50f5' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_store_mla_bf16' mangled-name='jitney_store_mla_bf16' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_store_mla_bf16@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='09a11bbc' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_norm_rope_store_index_k' mangled-name='jitney_norm_rope_store_index_k' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_norm_rope_store_index_k@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='d10c4e98' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_norm_rope_store_mla' mangled-name='jitney_norm_rope_store_mla' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_norm_rope_store_mla@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='22cc3fc6' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='prewarm.cpp' language='LANG_C_plus_plus_14'>
    <typedef-decl name='jitney_progress_fn' type-id='a0a9b384' id='d1493d22'/>
    <pointer-type-def type-id='8e48efb2' size-in-bits='64' id='a0a9b384'/>
    <function-decl name='jitney_prewarm' mangled-name='jitney_prewarm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_prewarm@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='80f4b756' name='request_json'/>
      <parameter type-id='d1493d22' name='progress'/>
      <parameter type-id='eaa32e2f' name='user_data'/>
      <parameter type-id='9b23c9ad' name='report_json'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_cache_export_only' mangled-name='jitney_cache_export_only' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_cache_export_only@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='13956559' name='manifests'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='9b23c9ad' name='report_json'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_list_ops' mangled-name='jitney_list_ops' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_list_ops@@JITNEY_0'>
      <parameter type-id='9b23c9ad' name='json'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_read_model' mangled-name='jitney_read_model' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_read_model@@JITNEY_0'>
      <parameter type-id='80f4b756' name='path'/>
      <parameter type-id='9b23c9ad' name='json'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-type size-in-bits='64' id='8e48efb2'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='80f4b756'/>
      <return type-id='3ff5601b'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='runtime.cpp' language='LANG_C_plus_plus_14'>
    <class-decl name='jitney_runtime_options' size-in-bits='704' is-struct='yes' visibility='default' id='eb7a3cbe'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='cache_dir' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='cache_layers' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='nvrtc_path' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='toolkit_include' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='record_path' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='log' type-id='29df723d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='log_user_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='max_cache_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='lock_timeout_ms' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='compile_threads' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='672'>
        <var-decl name='strict' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='jitney_log_fn' type-id='03e976a4' id='29df723d'/>
    <typedef-decl name='jitney_runtime_options' type-id='eb7a3cbe' id='74763a23'/>
    <qualified-type-def type-id='74763a23' const='yes' id='a83a98b3'/>
    <pointer-type-def type-id='a83a98b3' size-in-bits='64' id='6d3e38db'/>
    <pointer-type-def type-id='a6b2f167' size-in-bits='64' id='b8b1dc37'/>
    <pointer-type-def type-id='60d93f92' size-in-bits='64' id='03e976a4'/>
    <class-decl name='CUstream_st' is-struct='yes' visibility='default' is-declaration-only='yes' id='20f43445'/>
    <function-decl name='jitney_runtime_create' mangled-name='jitney_runtime_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_runtime_create@@JITNEY_0'>
      <parameter type-id='6d3e38db' name='options'/>
      <parameter type-id='b8b1dc37' name='runtime'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_runtime_destroy' mangled-name='jitney_runtime_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_runtime_destroy@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='jitney_check_faults' mangled-name='jitney_check_faults' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_check_faults@@JITNEY_0'>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_ignore_faults' mangled-name='jitney_ignore_faults' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_ignore_faults@@JITNEY_0'>
      <parameter type-id='3ff5601b' name='ignore'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='jitney_runtime_statistics' mangled-name='jitney_runtime_statistics' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_runtime_statistics@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='9b23c9ad' name='json'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_runtime_recording' mangled-name='jitney_runtime_recording' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_runtime_recording@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='9b23c9ad' name='json'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_runtime_diagnose' mangled-name='jitney_runtime_diagnose' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_runtime_diagnose@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='9b23c9ad' name='json'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_cache_command' mangled-name='jitney_cache_command' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_cache_command@@JITNEY_0'>
      <parameter type-id='a6b2f167' name='runtime'/>
      <parameter type-id='80f4b756' name='command'/>
      <parameter type-id='80f4b756' name='argument'/>
      <parameter type-id='9b23c9ad' name='report_json'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-type size-in-bits='64' id='60d93f92'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='tensor_map.cpp' language='LANG_C_plus_plus_14'>
    <class-decl name='jitney_tensor_map' size-in-bits='1024' is-struct='yes' visibility='default' id='30ff53e1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='opaque' type-id='b316cf0d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_tensor_map_args' size-in-bits='320' is-struct='yes' visibility='default' id='ced6fc3b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='tensor' type-id='455b056b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='box' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='box_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='swizzle_bytes' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='288'>
        <var-decl name='l2_promotion_bytes' type-id='3ff5601b' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='jitney_tensor_map' type-id='30ff53e1' id='aa9adbea'/>
    <typedef-decl name='jitney_tensor_map_args' type-id='ced6fc3b' id='7878a3aa'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='1024' id='b316cf0d'>
      <subrange length='16' type-id='f0981eec' id='848d0938'/>
    </array-type-def>
    <qualified-type-def type-id='7878a3aa' const='yes' id='4d33191a'/>
    <pointer-type-def type-id='4d33191a' size-in-bits='64' id='b770a690'/>
    <pointer-type-def type-id='aa9adbea' size-in-bits='64' id='3721c729'/>
    <function-decl name='jitney_tensor_map_encode' mangled-name='jitney_tensor_map_encode' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_tensor_map_encode@@JITNEY_0'>
      <parameter type-id='b770a690' name='args'/>
      <parameter type-id='3721c729' name='map'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='tuning.cpp' language='LANG_C_plus_plus_14'>
    <class-decl name='jitney_candidate' size-in-bits='192' is-struct='yes' visibility='default' id='87e13c1e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='kernel' type-id='2600c3da' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='values' type-id='aa6bbe5b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='index' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_tuned_launch_args' size-in-bits='576' is-struct='yes' visibility='default' id='5ed028c7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='problem' type-id='aa6bbe5b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='problem_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='launch' type-id='33b1b82a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='user_data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='outputs' type-id='8d38bebe' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='output_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='scratch' type-id='8d38bebe' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='scratch_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='jitney_tuning_options' size-in-bits='512' is-struct='yes' visibility='default' id='1d4f324d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='struct_size' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='parameters' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='parameter_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='candidates' type-id='aa6bbe5b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='candidate_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='sizes' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='size_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='tolerance' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='jitney_candidate' type-id='87e13c1e' id='474079db'/>
    <typedef-decl name='jitney_launch_fn' type-id='27a1fb4d' id='33b1b82a'/>
    <typedef-decl name='jitney_tuned_family' type-id='4839ab46' id='5cf38e21'/>
    <typedef-decl name='jitney_tuned_launch_args' type-id='5ed028c7' id='1bb4fdd6'/>
    <typedef-decl name='jitney_tuning_options' type-id='1d4f324d' id='f0dc61f6'/>
    <qualified-type-def type-id='474079db' const='yes' id='7fb0022b'/>
    <pointer-type-def type-id='7fb0022b' size-in-bits='64' id='03132793'/>
    <pointer-type-def type-id='03132793' size-in-bits='64' id='9027883b'/>
    <qualified-type-def type-id='1bb4fdd6' const='yes' id='039405a6'/>
    <pointer-type-def type-id='039405a6' size-in-bits='64' id='2e04bb64'/>
    <qualified-type-def type-id='f0dc61f6' const='yes' id='9d4a96c6'/>
    <pointer-type-def type-id='9d4a96c6' size-in-bits='64' id='886b9584'/>
    <pointer-type-def type-id='5cf38e21' size-in-bits='64' id='3e7d8b3c'/>
    <pointer-type-def type-id='3e7d8b3c' size-in-bits='64' id='75a1f3a2'/>
    <pointer-type-def type-id='344fa071' size-in-bits='64' id='27a1fb4d'/>
    <class-decl name='CUstream_st' is-struct='yes' visibility='default' is-declaration-only='yes' id='20f43446'/>
    <class-decl name='jitney_tuned_family' is-struct='yes' visibility='default' is-declaration-only='yes' id='4839ab46'/>
    <function-decl name='jitney_tuned_family_create' mangled-name='jitney_tuned_family_create' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_tuned_family_create@@JITNEY_0'>
      <parameter type-id='4ae98af5' name='family'/>
      <parameter type-id='886b9584' name='options'/>
      <parameter type-id='75a1f3a2' name='tuned'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_tuned_family_destroy' mangled-name='jitney_tuned_family_destroy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_tuned_family_destroy@@JITNEY_0'>
      <parameter type-id='3e7d8b3c' name='tuned'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='jitney_tuned_family_problem' mangled-name='jitney_tuned_family_problem' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_tuned_family_problem@@JITNEY_0'>
      <parameter type-id='3e7d8b3c' name='tuned'/>
      <parameter type-id='472eb409' name='names'/>
      <parameter type-id='78c01427' name='count'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_tuned_family_launch' mangled-name='jitney_tuned_family_launch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_tuned_family_launch@@JITNEY_0'>
      <parameter type-id='3e7d8b3c' name='tuned'/>
      <parameter type-id='2e04bb64' name='args'/>
      <parameter type-id='fd3608a2' name='stream'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_tuned_family_find' mangled-name='jitney_tuned_family_find' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_tuned_family_find@@JITNEY_0'>
      <parameter type-id='3e7d8b3c' name='tuned'/>
      <parameter type-id='aa6bbe5b' name='problem'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='9027883b' name='choice'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-decl name='jitney_tuned_family_report' mangled-name='jitney_tuned_family_report' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='jitney_tuned_family_report@@JITNEY_0'>
      <parameter type-id='3e7d8b3c' name='tuned'/>
      <parameter type-id='aa6bbe5b' name='problem'/>
      <parameter type-id='b59d7dce' name='count'/>
      <parameter type-id='9b23c9ad' name='json'/>
      <return type-id='0ceb7ca4'/>
    </function-decl>
    <function-type size-in-bits='64' id='344fa071'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='03132793'/>
      <parameter type-id='fd3608a2'/>
      <return type-id='0ceb7ca4'/>
    </function-type>
  </abi-instr>
</abi-corpus>
