<abi-corpus version='2.1' architecture='elf-amd-x86_64' soname='libsinter.so.0'>
  <elf-function-symbols>
    <elf-symbol name='sn_abs' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_acos' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_acosh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_adadelta' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_adagrad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_adam' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_adamw' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_adaptive_avg_pool' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_adaptive_max_pool' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_adaptive_max_pool_with_indices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_add' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_add_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_affine_grid' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_all' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_all_gather' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_all_gather_list' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_all_reduce' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_all_reduce_list' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_angle' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_any' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_any_failed' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_apply_custom' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_apply_step' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_arange' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_argmax' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_argmin' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_argpartition' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_argsort' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_asin' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_asinh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_assign' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_assign_statistic' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_atan' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_atan2' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_atanh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_attention' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_audio_shape' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_auroc' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_autocast_dtype' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_average_gradients' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_avg_pool' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_backend_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_backward' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_backward_with' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_barrier' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_bartlett_window' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_batch_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_batched_nms' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_bernoulli' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_bernoulli_tensor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_beta' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_binary_cross_entropy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_binary_cross_entropy_with_logits' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_bincount' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_bitcast' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_bitwise_and' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_bitwise_and_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_bitwise_not' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_bitwise_or' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_bitwise_or_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_bitwise_xor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_bitwise_xor_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_blackman_window' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_broadcast' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_broadcast_list' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_broadcast_module' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_bucketize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_capture_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_capture_ops' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_capture_outputs' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_capture_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_cast' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_cat' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_categorical' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_cdist' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_ceil' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_celu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_channel_dropout' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_check' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_cholesky' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_clamp' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_clamp_max' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_clamp_min' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_clamp_tensor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_clip_grad_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_clip_grad_value' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_col2im' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_color_jitter' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_compile' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_compiled_call' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_compiled_clear' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_compiled_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_compiled_trace_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_complex' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_confusion_matrix' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_conj' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_contrastive_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_conv' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_conv_transpose' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_cos' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_cosh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_cosine_embedding_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_cosine_similarity' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_cross_entropy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_csv_dataset' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_csv_features' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_csv_fit' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_ctc_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_cummax' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_cummin' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_cumprod' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_cumsum' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dataset_batch' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dataset_class_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dataset_class_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dataset_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dataset_field' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dataset_field_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dataset_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dataset_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dataset_split' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dataset_subset' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dequantize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_derivative' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_derivatives' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_det' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_detach' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_device_close' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_device_counters' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_device_description' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_device_has_dtype' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_device_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_device_of' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_device_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_device_queues_work' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_device_set_memory_limit' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_device_set_option' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_device_set_wired_limit' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_device_trim' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_diag' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_diag_embed' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_diagonal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dice_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dict_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dict_get' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dict_has' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dict_merge' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dict_metadata' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dict_metadata_key' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dict_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dict_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dict_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dict_remove' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dict_select' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dict_set' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dict_set_metadata' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_digamma' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_div' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_div_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dropout' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dtype_is_complex' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dtype_is_float' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dtype_is_integer' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dtype_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dtype_of' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_dtype_size' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_eigh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_einsum' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_element_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_elu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_ema_load_state_dict' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_ema_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_ema_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_ema_state_dict' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_ema_swap' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_ema_update' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_embedding' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_embedding_bag' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_empty' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_empty_like' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_equal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_equal_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_erf' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_erfc' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_erfinv' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_error' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_eval' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_event_ready' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_event_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_event_seconds' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_event_wait' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_exp' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_expand' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_expm1' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_export' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_eye' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_f1_score' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_fail' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_fft' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_fftfreq' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_fftn' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_fftshift' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_flatten' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_flip' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_floor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_floor_div' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_floor_div_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_fmod' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_fmod_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_focal_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_forward' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_forward_attention' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_forward_bags' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_forward_decoder' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_forward_encoder' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_forward_many' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_forward_recurrent' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_forward_transformer' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_from_data' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_from_dlpack' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_from_dlpack_versioned' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_full' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_full_like' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_gather' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_gaussian_nll_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_gelu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_gelu_tanh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_generator_get_state' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_generator_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_generator_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_generator_set_state' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_gguf_close' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_gguf_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_gguf_read' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_gguf_tensor_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_gguf_tensor_of' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_gguf_value_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_gguf_value_of' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_glu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_grad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_grad_enabled' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_gradient_checkpoint' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_greater' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_greater_equal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_greater_equal_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_greater_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_grid_sample' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_group_agree' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_group_close' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_group_description' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_group_exchange' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_group_local_rank' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_group_local_size' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_group_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_group_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_group_open_device' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_group_rank' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_group_size' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_grouped_matmul' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_hamming_window' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_handle_check' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_handle_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_handle_end' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_handle_is_live' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_handle_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_handle_object' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_hann_window' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_hard_shrink' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_hard_sigmoid' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_hard_swish' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_hard_tanh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_has_grad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_has_sparse_grad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_hessian' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_histogram' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_hook_gradient' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_huber_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_hvp' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_idx_dataset' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_ifft' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_ifftn' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_ifftshift' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_im2col' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_imag' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_image_dataset' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_image_dtype' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_image_shape' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_index' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_index_add' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_index_assign' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_index_put' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_index_reduce' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_index_select' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_info_nce_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_init_constant' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_init_kaiming_normal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_init_kaiming_uniform' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_init_normal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_init_orthogonal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_init_uniform' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_init_xavier_normal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_init_xavier_uniform' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_instance_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_integer_matmul' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_inverse' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_irfft' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_irfftn' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_is_gguf' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_is_tracing' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_is_variable' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_isclose' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_isfinite' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_isin' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_isinf' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_isnan' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_istft' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_item' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_jacobian' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_jacobian_forward' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_jvp' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_kaiser_window' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_keep' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_kernel_call' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_kernel_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_kernel_prepare' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_kernel_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_kl_div' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_kv_cache_append' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_kv_cache_append_joined' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_kv_cache_attend' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_kv_cache_length' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_kv_cache_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_kv_cache_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_kv_cache_reorder' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_kv_cache_select' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_kv_cache_storage' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_kv_cache_truncate' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_l1_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_last_error' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_last_error_tensor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_last_status' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_layer_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_lbfgs_load_state_dict' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_lbfgs_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_lbfgs_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_lbfgs_state_dict' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_lbfgs_step' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_leaky_relu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_lerp' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_lerp_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_less' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_less_equal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_less_equal_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_less_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_lgamma' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_linear' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_linspace' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_lion' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_load_audio' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_load_checkpoint' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_load_csv' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_load_idx' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_load_image' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_load_npy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_load_npz' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_load_raw' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_load_raw_mapped' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_load_safetensors' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_load_safetensors_mapped' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_load_text' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_loader_batch_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_loader_load_state_dict' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_loader_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_loader_next' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_loader_position' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_loader_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_loader_seek' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_loader_state_dict' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_log' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_log10' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_log1p' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_log2' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_log_sigmoid' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_log_softmax' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_logaddexp' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_logcumsumexp' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_logical_and' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_logical_not' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_logical_or' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_logical_xor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_logsumexp' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_lstsq' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_lu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_manual_seed' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_margin_ranking_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_masked_fill' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_masked_select' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_matmul' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_max' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_max_pool' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_max_pool_with_indices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_max_unpool' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_max_with_indices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_maximum' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_maximum_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_mean' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_median' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_mel_filters' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_meshgrid' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_min' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_min_with_indices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_minimum' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_minimum_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_mish' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_mixup' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_add' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_add_buffer' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_add_hook' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_add_lora' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_add_parameter' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_add_unsaved_buffer' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_begin' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_begin_many' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_check_source' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_child' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_child_at' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_child_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_count_parameters' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_data' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_dequantize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_end' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_fail' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_is_training' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_keep_precise' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_kind' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_load_state_dict' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_lora_scale' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_matrix' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_merge_lora' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_own' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_parameters' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_print' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_quantize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_quantized_weight' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_remove_hook' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_replace' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_save' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_select' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_set_description' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_set_frozen' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_set_training' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_share' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_state_dict' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_tensor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_to_device' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_to_dtype' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_module_zero_grad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_move_axis' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_mse_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_mul' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_mul_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_multinomial' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_muon' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nan_to_num' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_neg' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nll_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nms' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_adaptive_avg_pool' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_adaptive_max_pool' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_attention' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_avg_pool' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_batch_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_celu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_channel_dropout' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_conv' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_conv_transpose' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_decoder' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_decoder_layer' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_dropout' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_elu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_embedding' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_embedding_bag' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_encoder' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_encoder_layer' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_flatten' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_function' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_gelu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_gelu_tanh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_glu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_group_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_gru' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_hard_shrink' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_hard_sigmoid' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_hard_swish' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_hard_tanh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_identity' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_instance_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_layer_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_leaky_relu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_linear' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_log_sigmoid' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_log_softmax' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_lora' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_lstm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_max_pool' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_mish' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_mixture_of_experts' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_normalize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_parameters' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_pixel_shuffle' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_pixel_unshuffle' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_prelu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_quantized_embedding' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_quantized_embedding_with' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_quantized_experts' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_quantized_linear' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_quantized_mixture' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_relu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_relu6' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_resize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_rms_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_rnn' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_rope' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_rrelu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_selu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_sequential' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_sigmoid' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_silu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_sinusoidal_positions' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_soft_shrink' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_softmax' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_softmin' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_softplus' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_softsign' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_spectral_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_tanh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_tanh_shrink' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_threshold' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_transformer' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_unflatten' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nn_weight_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_nonzero' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_normal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_normalize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_not_equal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_not_equal_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_one_hot' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_ones' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_ones_like' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_optimizer_add_group' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_optimizer_distribute' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_optimizer_learning_rate' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_optimizer_load_state_dict' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_optimizer_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_optimizer_set_learning_rate' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_optimizer_set_lookahead' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_optimizer_set_schedule' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_optimizer_state_dict' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_optimizer_step' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_optimizer_step_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_optimizer_zero_grad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_pad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_per_example_gradients' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_permutation' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_permute' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_pinv' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_pixel_shuffle' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_pixel_unshuffle' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_plateau_load_state_dict' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_plateau_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_plateau_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_plateau_state_dict' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_plateau_step' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_plugin_symbol' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_poisson' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_poisson_nll_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_polar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_pow' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_pow_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_precision' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_prelu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_prepared_kernel_call' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_prepared_kernel_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_print' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_prod' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_qr' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_quantile' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_quantize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_quantize_closest' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_quantized_embedding' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_quantized_linear' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_quantized_matmul' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_quantized_shape' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_radam' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_randint' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_random_crop' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_random_flip' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_rank' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_read' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_read_begin' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_read_end' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_read_ready' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_real' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_recall' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_reciprocal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_recurrence' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_reduce_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_reduce_scatter' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_relu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_relu6' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_remainder' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_remainder_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_repeat' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_repeat_interleave' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_require' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_requires_grad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_resample' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_reshape' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_resize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_resize_linear' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_resize_nearest' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_rfft' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_rfftfreq' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_rfftn' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_rms_norm' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_rmsprop' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_roi_align' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_roll' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_rope' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_round' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_rrelu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_rsqrt' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_safetensors_close' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_safetensors_open' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_safetensors_outline' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_safetensors_read' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_same_variable' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_save_audio' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_save_bytes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_save_checkpoint' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_save_folder' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_save_gguf' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_save_npy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_save_npz' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_save_safetensors' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_save_safetensors_sharded' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scalar_div' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scalar_pow' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scalar_sub' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scale_grad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scaler_load_state_dict' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scaler_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scaler_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scaler_scale' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scaler_state_dict' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scaler_step' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scaler_unscale' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scaler_update' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scaler_value' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scatter' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scatter_add' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scatter_reduce' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_schedule_chain' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_schedule_constant' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_schedule_cosine' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_schedule_custom' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_schedule_every' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_schedule_exponential' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_schedule_factor' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_schedule_linear' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_schedule_one_cycle' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_schedule_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_schedule_sequence' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_schedule_step' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_schedule_warmup' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scope_begin' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scope_end' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scope_return' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scope_set_autocast' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scope_set_detect_nan' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scope_set_eager' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scope_set_grad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scope_set_stream' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_scope_swap' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_searchsorted' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_segment_reduce' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_segment_softmax' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_select' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_selu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_set_grad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_set_requires_grad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_sgd' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_shape' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_share' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_shift_left' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_shift_left_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_shift_right' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_shift_right_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_sigmoid' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_sign' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_silu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_sin' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_sinh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_sinusoidal_positions' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_size' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_slice' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_slice_add' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_slice_assign' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_slice_axes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_slice_axes_assign' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_slogdet' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_smooth_l1_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_soft_shrink' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_softmax' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_softmin' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_softplus' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_softsign' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_solve' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_solve_triangular' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_sort' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_sort_with_indices' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_sparse_adam' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_sparse_grad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_split' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_sqrt' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_square' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_squeeze' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_stack' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_standard_gamma' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_state' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_std' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_step_was_taken' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_stft' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_stream_adopt' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_stream_default' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_stream_device' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_stream_native' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_stream_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_stream_record' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_stream_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_stream_submit' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_stream_wait' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_stream_wait_event' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_sub' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_sub_scalar' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_sum' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_svd' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_synchronize' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tan' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tanh' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tanh_shrink' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tensor_dataset' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_threshold' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tile' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_to_device' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_to_dlpack' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_to_dlpack_versioned' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_token_dataset' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_top_k_accuracy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_topk' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_track' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_transpose' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tril' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_triplet_margin_loss' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_triu' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_trunc' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_truncated_normal' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_unfold' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_uniform' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_unique' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_unsqueeze' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_var' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_variable' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_variable_reset' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_version' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_view_as_complex' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_view_as_real' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_vmap' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_watched_get' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_watched_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_watched_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_watched_set' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_webgpu_adopt' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_webgpu_export' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_webgpu_handles' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_webgpu_wrap' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_weight_format_describe' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_where' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_wrap' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_write_graph_dot' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_write_plan_dot' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_xlogy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_zero_grad' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_zeros' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_zeros_like' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='backward.c' language='LANG_C11'>
    <enum-decl name='sn_status' naming-typedef-id='c9fe421c' id='b0d2f2b0'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_OK' value='0'/>
      <enumerator name='SN_ERROR_ARGUMENT' value='1'/>
      <enumerator name='SN_ERROR_SHAPE' value='2'/>
      <enumerator name='SN_ERROR_DTYPE' value='3'/>
      <enumerator name='SN_ERROR_DEVICE' value='4'/>
      <enumerator name='SN_ERROR_INDEX' value='5'/>
      <enumerator name='SN_ERROR_MEMORY' value='6'/>
      <enumerator name='SN_ERROR_FILE' value='7'/>
      <enumerator name='SN_ERROR_UNSUPPORTED' value='8'/>
      <enumerator name='SN_ERROR_BACKEND' value='9'/>
    </enum-decl>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='sn_status' type-id='b0d2f2b0' id='c9fe421c'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='sn_backward' mangled-name='sn_backward' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_backward'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_backward_with' mangled-name='sn_backward_with' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_backward_with'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_derivatives' mangled-name='sn_derivatives' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_derivatives'>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_derivative' mangled-name='sn_derivative' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_derivative'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='checkpoint.c' language='LANG_C11'>
    <typedef-decl name='sn_function' type-id='e54274f6' id='49857906'/>
    <pointer-type-def type-id='49857906' size-in-bits='64' id='49fadafd'/>
    <pointer-type-def type-id='c5c76c9c' size-in-bits='64' id='b7f9d8e6'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <function-decl name='sn_gradient_checkpoint' mangled-name='sn_gradient_checkpoint' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_gradient_checkpoint'>
      <parameter type-id='49fadafd'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b7f9d8e6'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='e54274f6'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
    <function-type size-in-bits='64' id='c5c76c9c'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='cache.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='sn_traced_function' type-id='0aade11d' id='0d40103e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <pointer-type-def type-id='0d40103e' size-in-bits='64' id='37f777f7'/>
    <function-decl name='sn_compile' mangled-name='sn_compile' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_compile'>
      <parameter type-id='37f777f7'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b7f9d8e6'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_compiled_clear' mangled-name='sn_compiled_clear' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_compiled_clear'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_compiled_release' mangled-name='sn_compiled_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_compiled_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_compiled_trace_count' mangled-name='sn_compiled_trace_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_compiled_trace_count'>
      <return type-id='9c313c2d'/>
    </function-decl>
    <function-decl name='sn_is_tracing' mangled-name='sn_is_tracing' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_is_tracing'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_compiled_call' mangled-name='sn_compiled_call' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_compiled_call'>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-type size-in-bits='64' id='0aade11d'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c9fe421c'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='custom.c' language='LANG_C11'>
    <class-decl name='sn_custom_op' size-in-bits='512' is-struct='yes' naming-typedef-id='c5cde975' visibility='default' id='803e5b48'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='forward' type-id='49fadafd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='backward' type-id='8500a861' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='release' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_custom_op' type-id='803e5b48' id='c5cde975'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='256' id='85c64d26'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <qualified-type-def type-id='c5cde975' const='yes' id='d2c1b1a5'/>
    <pointer-type-def type-id='d2c1b1a5' size-in-bits='64' id='55ea841d'/>
    <pointer-type-def type-id='0aade11d' size-in-bits='64' id='8500a861'/>
    <function-decl name='sn_apply_custom' mangled-name='sn_apply_custom' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_apply_custom'>
      <parameter type-id='55ea841d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='hook.c' language='LANG_C11'>
    <typedef-decl name='sn_gradient_hook' type-id='c5c76c9c' id='f2d7dd64'/>
    <pointer-type-def type-id='f2d7dd64' size-in-bits='64' id='759bb0a5'/>
    <function-decl name='sn_hook_gradient' mangled-name='sn_hook_gradient' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_hook_gradient'>
      <parameter type-id='759bb0a5'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b7f9d8e6'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='capture.c' language='LANG_C11'>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <enum-decl name='sn_dtype' naming-typedef-id='541fe5d2' id='880a9cbe'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_BOOL' value='0'/>
      <enumerator name='SN_U8' value='1'/>
      <enumerator name='SN_U16' value='2'/>
      <enumerator name='SN_U32' value='3'/>
      <enumerator name='SN_U64' value='4'/>
      <enumerator name='SN_I8' value='5'/>
      <enumerator name='SN_I16' value='6'/>
      <enumerator name='SN_I32' value='7'/>
      <enumerator name='SN_I64' value='8'/>
      <enumerator name='SN_F16' value='9'/>
      <enumerator name='SN_BF16' value='10'/>
      <enumerator name='SN_F32' value='11'/>
      <enumerator name='SN_F64' value='12'/>
      <enumerator name='SN_C64' value='13'/>
      <enumerator name='SN_C128' value='14'/>
      <enumerator name='SN_F8_E4M3' value='15'/>
      <enumerator name='SN_F8_E5M2' value='16'/>
    </enum-decl>
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='512' id='e9d3a943'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='sn_attribute' size-in-bits='704' is-struct='yes' naming-typedef-id='fd1e625e' visibility='default' id='b22a2573'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='whole' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='real' type-id='a0eb0f08' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_captured_op' size-in-bits='1088' is-struct='yes' naming-typedef-id='8eb9f1a6' visibility='default' id='000dd033'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='label' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='shape' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='dtype' type-id='541fe5d2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='input_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='attribute_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='inputs' type-id='ee21e71c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='attributes' type-id='76b27cac' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_dims' size-in-bits='576' is-struct='yes' naming-typedef-id='48a9eea5' visibility='default' id='1894e062'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='count' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='at' type-id='e9d3a943' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='sn_attribute' type-id='b22a2573' id='fd1e625e'/>
    <typedef-decl name='sn_captured_op' type-id='000dd033' id='8eb9f1a6'/>
    <typedef-decl name='sn_dims' type-id='1894e062' id='48a9eea5'/>
    <typedef-decl name='sn_dtype' type-id='880a9cbe' id='541fe5d2'/>
    <qualified-type-def type-id='b59d7dce' const='yes' id='d0fa5dde'/>
    <pointer-type-def type-id='d0fa5dde' size-in-bits='64' id='ee21e71c'/>
    <qualified-type-def type-id='fd1e625e' const='yes' id='dbff2c0e'/>
    <pointer-type-def type-id='dbff2c0e' size-in-bits='64' id='76b27cac'/>
    <qualified-type-def type-id='8eb9f1a6' const='yes' id='32c7bcb6'/>
    <pointer-type-def type-id='32c7bcb6' size-in-bits='64' id='8c6de994'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <function-decl name='sn_capture_new' mangled-name='sn_capture_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_capture_new'>
      <parameter type-id='37f777f7'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_capture_release' mangled-name='sn_capture_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_capture_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_capture_ops' mangled-name='sn_capture_ops' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_capture_ops'>
      <parameter type-id='78c01427'/>
      <return type-id='8c6de994'/>
    </function-decl>
    <function-decl name='sn_capture_outputs' mangled-name='sn_capture_outputs' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_capture_outputs'>
      <return type-id='ee21e71c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='forward.c' language='LANG_C11'>
    <function-decl name='sn_track' mangled-name='sn_track' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_track'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_jvp' mangled-name='sn_jvp' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_jvp'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_hvp' mangled-name='sn_hvp' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_hvp'>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='jacobian.c' language='LANG_C11'>
    <function-decl name='sn_jacobian' mangled-name='sn_jacobian' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_jacobian'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_jacobian_forward' mangled-name='sn_jacobian_forward' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_jacobian_forward'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_hessian' mangled-name='sn_hessian' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_hessian'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_per_example_gradients' mangled-name='sn_per_example_gradients' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_per_example_gradients'>
      <parameter type-id='49fadafd'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='vmap.c' language='LANG_C11'>
    <qualified-type-def type-id='95e97e5e' const='yes' id='2448a865'/>
    <pointer-type-def type-id='2448a865' size-in-bits='64' id='6d60f45d'/>
    <function-decl name='sn_vmap' mangled-name='sn_vmap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_vmap'>
      <parameter type-id='37f777f7'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='6d60f45d'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='dataset.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='a0eb0f08' size-in-bits='512' id='a9ead23a'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='7549e0f6' size-in-bits='5120' id='0387fb7f'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <class-decl name='sn_dataset_source' size-in-bits='5824' is-struct='yes' naming-typedef-id='43274302' visibility='default' id='4ab73665'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='count' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='field_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='fields' type-id='0387fb7f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='5248'>
        <var-decl name='read' type-id='ef69b0f5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='5312'>
        <var-decl name='release' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='5376'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='5440'>
        <var-decl name='class_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='5504'>
        <var-decl name='class_names' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='5568'>
        <var-decl name='padding' type-id='914d1d23' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='5632'>
        <var-decl name='reserved' type-id='c5bff621' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_field' size-in-bits='640' is-struct='yes' naming-typedef-id='7549e0f6' visibility='default' id='50dc69f3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='shape' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='dtype' type-id='541fe5d2' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_padding' size-in-bits='896' is-struct='yes' naming-typedef-id='fb6113eb' visibility='default' id='5da4b852'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='measure' type-id='d7233087' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='values' type-id='a9ead23a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='multiple' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_dataset_source' type-id='4ab73665' id='43274302'/>
    <typedef-decl name='sn_field' type-id='50dc69f3' id='7549e0f6'/>
    <typedef-decl name='sn_padding' type-id='5da4b852' id='fb6113eb'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='192' id='c5bff621'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <qualified-type-def type-id='9da381c4' const='yes' id='f07b7694'/>
    <pointer-type-def type-id='f07b7694' size-in-bits='64' id='505bed1a'/>
    <qualified-type-def type-id='43274302' const='yes' id='ba6b6ed2'/>
    <pointer-type-def type-id='ba6b6ed2' size-in-bits='64' id='6f1fb068'/>
    <qualified-type-def type-id='fb6113eb' const='yes' id='75c1f01b'/>
    <pointer-type-def type-id='75c1f01b' size-in-bits='64' id='914d1d23'/>
    <pointer-type-def type-id='48a9eea5' size-in-bits='64' id='8166cd00'/>
    <pointer-type-def type-id='f6886ab3' size-in-bits='64' id='d7233087'/>
    <pointer-type-def type-id='6da2bed9' size-in-bits='64' id='ef69b0f5'/>
    <qualified-type-def type-id='eaa32e2f' const='yes' id='83be723c'/>
    <pointer-type-def type-id='83be723c' size-in-bits='64' id='7acd98a2'/>
    <function-decl name='sn_dataset_new' mangled-name='sn_dataset_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dataset_new'>
      <parameter type-id='6f1fb068'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_dataset_release' mangled-name='sn_dataset_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dataset_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_dataset_count' mangled-name='sn_dataset_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dataset_count'>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='sn_dataset_field_count' mangled-name='sn_dataset_field_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dataset_field_count'>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='sn_dataset_class_count' mangled-name='sn_dataset_class_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dataset_class_count'>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='sn_dataset_field' mangled-name='sn_dataset_field' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dataset_field'>
      <parameter type-id='b59d7dce'/>
      <return type-id='7549e0f6'/>
    </function-decl>
    <function-decl name='sn_dataset_class_name' mangled-name='sn_dataset_class_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dataset_class_name'>
      <parameter type-id='b59d7dce'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='sn_dataset_batch' mangled-name='sn_dataset_batch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dataset_batch'>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_dataset_subset' mangled-name='sn_dataset_subset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dataset_subset'>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='f6886ab3'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='8166cd00'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c9fe421c'/>
    </function-type>
    <function-type size-in-bits='64' id='6da2bed9'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='7acd98a2'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c9fe421c'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='image_dataset.c' language='LANG_C11'>
    <enum-decl name='sn_image_filter' naming-typedef-id='1a7db34a' id='a152a696'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_IMAGE_BILINEAR' value='0'/>
      <enumerator name='SN_IMAGE_BICUBIC' value='1'/>
    </enum-decl>
    <class-decl name='sn_image_options' size-in-bits='448' is-struct='yes' naming-typedef-id='76e1efc6' visibility='default' id='044d60a7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='channels' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='filter' type-id='1a7db34a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='height' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='width' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='dtype' type-id='541fe5d2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='keep_alpha' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='232'>
        <var-decl name='ignore_alpha' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved' type-id='c5bff621' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_image_filter' type-id='a152a696' id='1a7db34a'/>
    <typedef-decl name='sn_image_options' type-id='044d60a7' id='76e1efc6'/>
    <qualified-type-def type-id='76e1efc6' const='yes' id='7926bc96'/>
    <pointer-type-def type-id='7926bc96' size-in-bits='64' id='73fb1bf4'/>
    <function-decl name='sn_image_dataset' mangled-name='sn_image_dataset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_image_dataset'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='73fb1bf4'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='loader.c' language='LANG_C11'>
    <class-decl name='sn_loader_options' size-in-bits='384' is-struct='yes' naming-typedef-id='2471dca8' visibility='default' id='d4746dbf'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='shuffle' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8'>
        <var-decl name='drop_last' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='prefetch' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='c5bff621' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_loader_options' type-id='d4746dbf' id='2471dca8'/>
    <qualified-type-def type-id='2471dca8' const='yes' id='aec9dff8'/>
    <pointer-type-def type-id='aec9dff8' size-in-bits='64' id='f9cb5796'/>
    <function-decl name='sn_loader_next' mangled-name='sn_loader_next' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_loader_next'>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_loader_new' mangled-name='sn_loader_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_loader_new'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='f9cb5796'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_loader_release' mangled-name='sn_loader_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_loader_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_loader_batch_count' mangled-name='sn_loader_batch_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_loader_batch_count'>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='sn_loader_position' mangled-name='sn_loader_position' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_loader_position'>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='sn_loader_seek' mangled-name='sn_loader_seek' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_loader_seek'>
      <parameter type-id='9da381c4'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_loader_state_dict' mangled-name='sn_loader_state_dict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_loader_state_dict'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_loader_load_state_dict' mangled-name='sn_loader_load_state_dict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_loader_load_state_dict'>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='shuffle.c' language='LANG_C11'>
    <function-decl name='sn_dataset_split' mangled-name='sn_dataset_split' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dataset_split'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='tensor_dataset.c' language='LANG_C11'>
    <function-decl name='sn_tensor_dataset' mangled-name='sn_tensor_dataset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tensor_dataset'>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_idx_dataset' mangled-name='sn_idx_dataset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_idx_dataset'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='token_dataset.c' language='LANG_C11'>
    <function-decl name='sn_token_dataset' mangled-name='sn_token_dataset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_token_dataset'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='541fe5d2'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='agreement.c' language='LANG_C11'>
    <function-decl name='sn_group_exchange' mangled-name='sn_group_exchange' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_group_exchange'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_group_agree' mangled-name='sn_group_agree' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_group_agree'>
      <parameter type-id='c9fe421c'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='collectives.c' language='LANG_C11'>
    <enum-decl name='sn_combine' naming-typedef-id='71fcde47' id='2315a86b'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_COMBINE_SUM' value='0'/>
      <enumerator name='SN_COMBINE_MEAN' value='1'/>
      <enumerator name='SN_COMBINE_MAX' value='2'/>
    </enum-decl>
    <typedef-decl name='sn_combine' type-id='2315a86b' id='71fcde47'/>
    <function-decl name='sn_all_reduce' mangled-name='sn_all_reduce' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_all_reduce'>
      <parameter type-id='71fcde47'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_all_gather' mangled-name='sn_all_gather' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_all_gather'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_reduce_scatter' mangled-name='sn_reduce_scatter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_reduce_scatter'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='71fcde47'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_broadcast' mangled-name='sn_broadcast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_broadcast'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_barrier' mangled-name='sn_barrier' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_barrier'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_all_reduce_list' mangled-name='sn_all_reduce_list' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_all_reduce_list'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='71fcde47'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_all_gather_list' mangled-name='sn_all_gather_list' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_all_gather_list'>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_broadcast_list' mangled-name='sn_broadcast_list' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_broadcast_list'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_broadcast_module' mangled-name='sn_broadcast_module' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_broadcast_module'>
      <parameter type-id='95e97e5e'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='group.c' language='LANG_C11'>
    <class-decl name='sn_group_options' size-in-bits='512' is-struct='yes' naming-typedef-id='72bf1a40' visibility='default' id='39256c8d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='timeout' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bucket_bytes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='mpi_communicator' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='81c40843' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_group_options' type-id='39256c8d' id='72bf1a40'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='320' id='81c40843'>
      <subrange length='5' type-id='f0981eeb' id='53010e10'/>
    </array-type-def>
    <qualified-type-def type-id='72bf1a40' const='yes' id='f71ba4b0'/>
    <pointer-type-def type-id='f71ba4b0' size-in-bits='64' id='9a841e6e'/>
    <function-decl name='sn_group_open' mangled-name='sn_group_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_group_open'>
      <parameter type-id='9a841e6e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_group_close' mangled-name='sn_group_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_group_close'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_group_rank' mangled-name='sn_group_rank' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_group_rank'>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='sn_group_size' mangled-name='sn_group_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_group_size'>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='sn_group_local_rank' mangled-name='sn_group_local_rank' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_group_local_rank'>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='sn_group_local_size' mangled-name='sn_group_local_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_group_local_size'>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='sn_group_description' mangled-name='sn_group_description' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_group_description'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='sn_group_open_device' mangled-name='sn_group_open_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_group_open_device'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='handle.c' language='LANG_C11'>
    <function-decl name='sn_handle_new' mangled-name='sn_handle_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_handle_new'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='sn_handle_object' mangled-name='sn_handle_object' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_handle_object'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='sn_handle_end' mangled-name='sn_handle_end' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_handle_end'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='sn_handle_check' mangled-name='sn_handle_check' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_handle_check'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='80f4b756'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_handle_is_live' mangled-name='sn_handle_is_live' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_handle_is_live'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_handle_count' mangled-name='sn_handle_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_handle_count'>
      <return type-id='b59d7dce'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='watched.c' language='LANG_C11'>
    <function-decl name='sn_watched_new' mangled-name='sn_watched_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_watched_new'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_watched_release' mangled-name='sn_watched_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_watched_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_watched_get' mangled-name='sn_watched_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_watched_get'>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='sn_watched_set' mangled-name='sn_watched_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_watched_set'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='load.c' language='LANG_C11'>
    <class-decl name='sn_audio_options' size-in-bits='448' is-struct='yes' naming-typedef-id='b6491441' visibility='default' id='9deed2d8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='start' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='frames' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='mono' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_audio_options' type-id='9deed2d8' id='b6491441'/>
    <qualified-type-def type-id='b6491441' const='yes' id='99879ab1'/>
    <pointer-type-def type-id='99879ab1' size-in-bits='64' id='4b786201'/>
    <pointer-type-def type-id='95e97e5e' size-in-bits='64' id='7292109c'/>
    <function-decl name='sn_audio_shape' mangled-name='sn_audio_shape' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_audio_shape'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='8166cd00'/>
      <parameter type-id='7292109c'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_load_audio' mangled-name='sn_load_audio' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_load_audio'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='7292109c'/>
      <parameter type-id='4b786201'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='save.c' language='LANG_C11'>
    <function-decl name='sn_save_audio' mangled-name='sn_save_audio' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_save_audio'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='checkpoint.c' language='LANG_C11'>
    <class-decl name='sn_training_state' size-in-bits='768' is-struct='yes' naming-typedef-id='0a3621c6' visibility='default' id='a4274db1'>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='reserved' type-id='81c40843' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_training_state' type-id='a4274db1' id='0a3621c6'/>
    <qualified-type-def type-id='0a3621c6' const='yes' id='4f82ddb6'/>
    <pointer-type-def type-id='4f82ddb6' size-in-bits='64' id='c702dc94'/>
    <function-decl name='sn_save_checkpoint' mangled-name='sn_save_checkpoint' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_save_checkpoint'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='c702dc94'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_load_checkpoint' mangled-name='sn_load_checkpoint' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_load_checkpoint'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='c702dc94'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='load.c' language='LANG_C11'>
    <enum-decl name='sn_csv_date_order' naming-typedef-id='ed4b31dc' id='12908cf0'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_CSV_DATES_AUTO' value='0'/>
      <enumerator name='SN_CSV_DAY_FIRST' value='1'/>
      <enumerator name='SN_CSV_MONTH_FIRST' value='2'/>
    </enum-decl>
    <enum-decl name='sn_csv_header' naming-typedef-id='8b7fe27e' id='6dd4f892'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_CSV_HEADER_AUTO' value='0'/>
      <enumerator name='SN_CSV_HEADER_YES' value='1'/>
      <enumerator name='SN_CSV_HEADER_NO' value='2'/>
    </enum-decl>
    <class-decl name='sn_csv_options' size-in-bits='448' is-struct='yes' naming-typedef-id='0412c123' visibility='default' id='0da5a0ca'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='separator' type-id='a84c031d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8'>
        <var-decl name='decimal' type-id='a84c031d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='16'>
        <var-decl name='allow_missing' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='header' type-id='8b7fe27e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='ignore' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='text' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='encoding' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='missing' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='date_order' type-id='ed4b31dc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='352'>
        <var-decl name='keep_totals' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reserved' type-id='81bb0de7' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_csv_date_order' type-id='12908cf0' id='ed4b31dc'/>
    <typedef-decl name='sn_csv_header' type-id='6dd4f892' id='8b7fe27e'/>
    <typedef-decl name='sn_csv_options' type-id='0da5a0ca' id='0412c123'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='64' id='81bb0de7'>
      <subrange length='1' type-id='f0981eeb' id='52f813b4'/>
    </array-type-def>
    <qualified-type-def type-id='0412c123' const='yes' id='1080f9f3'/>
    <pointer-type-def type-id='1080f9f3' size-in-bits='64' id='d409509b'/>
    <function-decl name='sn_load_csv' mangled-name='sn_load_csv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_load_csv'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='d409509b'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='dict.c' language='LANG_C11'>
    <function-decl name='sn_dict_new' mangled-name='sn_dict_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dict_new'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_dict_release' mangled-name='sn_dict_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dict_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_dict_set' mangled-name='sn_dict_set' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dict_set'>
      <parameter type-id='80f4b756'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_dict_get' mangled-name='sn_dict_get' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dict_get'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_dict_has' mangled-name='sn_dict_has' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dict_has'>
      <parameter type-id='80f4b756'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_dict_remove' mangled-name='sn_dict_remove' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dict_remove'>
      <parameter type-id='80f4b756'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_dict_count' mangled-name='sn_dict_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dict_count'>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='sn_dict_name' mangled-name='sn_dict_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dict_name'>
      <parameter type-id='b59d7dce'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='sn_dict_set_metadata' mangled-name='sn_dict_set_metadata' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dict_set_metadata'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_dict_metadata' mangled-name='sn_dict_metadata' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dict_metadata'>
      <parameter type-id='80f4b756'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='sn_dict_metadata_key' mangled-name='sn_dict_metadata_key' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dict_metadata_key'>
      <parameter type-id='b59d7dce'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='sn_dict_merge' mangled-name='sn_dict_merge' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dict_merge'>
      <parameter type-id='80f4b756'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_dict_select' mangled-name='sn_dict_select' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dict_select'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='dlpack.c' language='LANG_C11'>
    <pointer-type-def type-id='4572a18f' size-in-bits='64' id='3cfca5d7'/>
    <pointer-type-def type-id='9089c088' size-in-bits='64' id='2e154b9e'/>
    <class-decl name='DLManagedTensor' is-struct='yes' visibility='default' is-declaration-only='yes' id='4572a18f'/>
    <class-decl name='DLManagedTensorVersioned' is-struct='yes' visibility='default' is-declaration-only='yes' id='9089c088'/>
    <function-decl name='sn_from_dlpack' mangled-name='sn_from_dlpack' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_from_dlpack'>
      <parameter type-id='3cfca5d7'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_to_dlpack' mangled-name='sn_to_dlpack' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_to_dlpack'>
      <return type-id='3cfca5d7'/>
    </function-decl>
    <function-decl name='sn_from_dlpack_versioned' mangled-name='sn_from_dlpack_versioned' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_from_dlpack_versioned'>
      <parameter type-id='2e154b9e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_to_dlpack_versioned' mangled-name='sn_to_dlpack_versioned' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_to_dlpack_versioned'>
      <return type-id='2e154b9e'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='folder.c' language='LANG_C11'>
    <pointer-type-def type-id='06039e86' size-in-bits='64' id='8c3559c0'/>
    <function-decl name='sn_save_folder' mangled-name='sn_save_folder' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_save_folder'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='8c3559c0'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='13956559'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-type size-in-bits='64' id='06039e86'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c9fe421c'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='load.c' language='LANG_C11'>
    <enum-decl name='sn_gguf_type' naming-typedef-id='d25385dc' id='58b15608'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_GGUF_U8' value='0'/>
      <enumerator name='SN_GGUF_I8' value='1'/>
      <enumerator name='SN_GGUF_U16' value='2'/>
      <enumerator name='SN_GGUF_I16' value='3'/>
      <enumerator name='SN_GGUF_U32' value='4'/>
      <enumerator name='SN_GGUF_I32' value='5'/>
      <enumerator name='SN_GGUF_F32' value='6'/>
      <enumerator name='SN_GGUF_BOOL' value='7'/>
      <enumerator name='SN_GGUF_TEXT' value='8'/>
      <enumerator name='SN_GGUF_U64' value='10'/>
      <enumerator name='SN_GGUF_I64' value='11'/>
      <enumerator name='SN_GGUF_F64' value='12'/>
    </enum-decl>
    <class-decl name='sn_gguf_tensor' size-in-bits='832' is-struct='yes' naming-typedef-id='83213bcd' visibility='default' id='43daeb7c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='type' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='shape' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='dtype' type-id='541fe5d2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_gguf_text' size-in-bits='128' is-struct='yes' naming-typedef-id='413a8863' visibility='default' id='8418b606'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bytes' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_gguf_value' size-in-bits='320' is-struct='yes' naming-typedef-id='ddac202d' visibility='default' id='726ab522'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='key' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='type' type-id='d25385dc' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='is_list' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='numbers' type-id='a6370261' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='texts' type-id='ed7f973b' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_gguf_tensor' type-id='43daeb7c' id='83213bcd'/>
    <typedef-decl name='sn_gguf_text' type-id='8418b606' id='413a8863'/>
    <typedef-decl name='sn_gguf_type' type-id='58b15608' id='d25385dc'/>
    <typedef-decl name='sn_gguf_value' type-id='726ab522' id='ddac202d'/>
    <qualified-type-def type-id='a0eb0f08' const='yes' id='c80c3491'/>
    <pointer-type-def type-id='c80c3491' size-in-bits='64' id='a6370261'/>
    <qualified-type-def type-id='83213bcd' const='yes' id='d67ac6bd'/>
    <pointer-type-def type-id='d67ac6bd' size-in-bits='64' id='3a469fb5'/>
    <qualified-type-def type-id='413a8863' const='yes' id='0f603c93'/>
    <pointer-type-def type-id='0f603c93' size-in-bits='64' id='ed7f973b'/>
    <qualified-type-def type-id='ddac202d' const='yes' id='c9c81b9d'/>
    <pointer-type-def type-id='c9c81b9d' size-in-bits='64' id='5d03a115'/>
    <function-decl name='sn_is_gguf' mangled-name='sn_is_gguf' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_is_gguf'>
      <parameter type-id='80f4b756'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_gguf_open' mangled-name='sn_gguf_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_gguf_open'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_gguf_close' mangled-name='sn_gguf_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_gguf_close'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_gguf_value_at' mangled-name='sn_gguf_value_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_gguf_value_at'>
      <parameter type-id='b59d7dce'/>
      <return type-id='5d03a115'/>
    </function-decl>
    <function-decl name='sn_gguf_value_of' mangled-name='sn_gguf_value_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_gguf_value_of'>
      <parameter type-id='80f4b756'/>
      <return type-id='5d03a115'/>
    </function-decl>
    <function-decl name='sn_gguf_tensor_at' mangled-name='sn_gguf_tensor_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_gguf_tensor_at'>
      <parameter type-id='b59d7dce'/>
      <return type-id='3a469fb5'/>
    </function-decl>
    <function-decl name='sn_gguf_tensor_of' mangled-name='sn_gguf_tensor_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_gguf_tensor_of'>
      <parameter type-id='80f4b756'/>
      <return type-id='3a469fb5'/>
    </function-decl>
    <function-decl name='sn_gguf_read' mangled-name='sn_gguf_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_gguf_read'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='save.c' language='LANG_C11'>
    <function-decl name='sn_save_gguf' mangled-name='sn_save_gguf' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_save_gguf'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='5d03a115'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='idx.c' language='LANG_C11'>
    <function-decl name='sn_load_idx' mangled-name='sn_load_idx' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_load_idx'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='load.c' language='LANG_C11'>
    <pointer-type-def type-id='541fe5d2' size-in-bits='64' id='509864d7'/>
    <function-decl name='sn_image_shape' mangled-name='sn_image_shape' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_image_shape'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='8166cd00'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_image_dtype' mangled-name='sn_image_dtype' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_image_dtype'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='509864d7'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_load_image' mangled-name='sn_load_image' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_load_image'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='73fb1bf4'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='input.c' language='LANG_C11'>
    <function-decl name='sn_load_raw' mangled-name='sn_load_raw' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_load_raw'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_load_raw_mapped' mangled-name='sn_load_raw_mapped' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_load_raw_mapped'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='npy.c' language='LANG_C11'>
    <function-decl name='sn_load_npy' mangled-name='sn_load_npy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_load_npy'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_save_npy' mangled-name='sn_save_npy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_save_npy'>
      <parameter type-id='80f4b756'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='npz.c' language='LANG_C11'>
    <function-decl name='sn_load_npz' mangled-name='sn_load_npz' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_load_npz'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_save_npz' mangled-name='sn_save_npz' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_save_npz'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='c894953d'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='output.c' language='LANG_C11'>
    <function-decl name='sn_save_bytes' mangled-name='sn_save_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_save_bytes'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='safetensors.c' language='LANG_C11'>
    <function-decl name='sn_save_safetensors' mangled-name='sn_save_safetensors' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_save_safetensors'>
      <parameter type-id='80f4b756'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_save_safetensors_sharded' mangled-name='sn_save_safetensors_sharded' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_save_safetensors_sharded'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9c313c2d'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='safetensors_load.c' language='LANG_C11'>
    <function-decl name='sn_safetensors_open' mangled-name='sn_safetensors_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_safetensors_open'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_safetensors_close' mangled-name='sn_safetensors_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_safetensors_close'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_safetensors_outline' mangled-name='sn_safetensors_outline' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_safetensors_outline'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_safetensors_read' mangled-name='sn_safetensors_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_safetensors_read'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_load_safetensors' mangled-name='sn_load_safetensors' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_load_safetensors'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_load_safetensors_mapped' mangled-name='sn_load_safetensors_mapped' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_load_safetensors_mapped'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='dataset.c' language='LANG_C11'>
    <enum-decl name='sn_task' naming-typedef-id='c403733f' id='ff565813'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_TASK_AUTO' value='0'/>
      <enumerator name='SN_TASK_CLASSES' value='1'/>
      <enumerator name='SN_TASK_REGRESSION' value='2'/>
    </enum-decl>
    <class-decl name='sn_csv_dataset_options' size-in-bits='832' is-struct='yes' naming-typedef-id='391d2d20' visibility='default' id='8b1ac029'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='target' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='regression' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='csv' type-id='0412c123' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='reserved' type-id='c5bff621' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_csv_fit_options' size-in-bits='960' is-struct='yes' naming-typedef-id='ef911807' visibility='default' id='c1f4c132'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='target' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='task' type-id='c403733f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='no_flags' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='104'>
        <var-decl name='no_offsets' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='holdout' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='csv' type-id='0412c123' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_csv_dataset_options' type-id='8b1ac029' id='391d2d20'/>
    <typedef-decl name='sn_csv_fit_options' type-id='c1f4c132' id='ef911807'/>
    <typedef-decl name='sn_task' type-id='ff565813' id='c403733f'/>
    <qualified-type-def type-id='391d2d20' const='yes' id='1b6167f0'/>
    <pointer-type-def type-id='1b6167f0' size-in-bits='64' id='f4567c2e'/>
    <qualified-type-def type-id='ef911807' const='yes' id='7a693697'/>
    <pointer-type-def type-id='7a693697' size-in-bits='64' id='70a12b87'/>
    <function-decl name='sn_csv_dataset' mangled-name='sn_csv_dataset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_csv_dataset'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='f4567c2e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_csv_fit' mangled-name='sn_csv_fit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_csv_fit'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='70a12b87'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='features.c' language='LANG_C11'>
    <function-decl name='sn_csv_features' mangled-name='sn_csv_features' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_csv_features'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='d409509b'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='text.c' language='LANG_C11'>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <function-decl name='sn_load_text' mangled-name='sn_load_text' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_load_text'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='78c01427'/>
      <return type-id='26a90f95'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='attention.c' language='LANG_C11'>
    <class-decl name='sn_attend_options' size-in-bits='512' is-struct='yes' naming-typedef-id='d4163297' visibility='default' id='c4729200'>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='causal' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='window' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reserved' type-id='c1c22e6c' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_nn_attention_options' size-in-bits='512' is-struct='yes' naming-typedef-id='a79d2ed6' visibility='default' id='6d0f94a5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='dropout' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='no_bias' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='key_width' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='value_width' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_attend_options' type-id='c4729200' id='d4163297'/>
    <typedef-decl name='sn_nn_attention_options' type-id='6d0f94a5' id='a79d2ed6'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='128' id='c1c22e6c'>
      <subrange length='2' type-id='f0981eeb' id='52efc4ef'/>
    </array-type-def>
    <qualified-type-def type-id='d4163297' const='yes' id='b1a99f87'/>
    <pointer-type-def type-id='b1a99f87' size-in-bits='64' id='5b065d57'/>
    <qualified-type-def type-id='a79d2ed6' const='yes' id='15845a86'/>
    <pointer-type-def type-id='15845a86' size-in-bits='64' id='8b5abcc4'/>
    <function-decl name='sn_forward_attention' mangled-name='sn_forward_attention' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_forward_attention'>
      <parameter type-id='5b065d57'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_attention' mangled-name='sn_nn_attention' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_attention'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='8b5abcc4'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='build.c' language='LANG_C11'>
    <typedef-decl name='sn_forward_function' type-id='ee076206' id='a855db98'/>
    <typedef-decl name='sn_forward_many_function' type-id='ed7ba047' id='d93e8f20'/>
    <pointer-type-def type-id='a855db98' size-in-bits='64' id='45bae88b'/>
    <pointer-type-def type-id='d93e8f20' size-in-bits='64' id='765869d5'/>
    <type-decl name='variadic parameter type' id='2c1145c5'/>
    <function-decl name='sn_module_fail' mangled-name='sn_module_fail' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_fail'>
      <parameter type-id='c9fe421c'/>
      <parameter type-id='80f4b756'/>
      <parameter is-variadic='yes'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_begin' mangled-name='sn_module_begin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_begin'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='45bae88b'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_begin_many' mangled-name='sn_module_begin_many' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_begin_many'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='765869d5'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_end' mangled-name='sn_module_end' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_end'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_add' mangled-name='sn_module_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_add'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_add_parameter' mangled-name='sn_module_add_parameter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_add_parameter'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_add_buffer' mangled-name='sn_module_add_buffer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_add_buffer'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_add_unsaved_buffer' mangled-name='sn_module_add_unsaved_buffer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_add_unsaved_buffer'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_keep_precise' mangled-name='sn_module_keep_precise' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_keep_precise'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_own' mangled-name='sn_module_own' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_own'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b7f9d8e6'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_module_set_description' mangled-name='sn_module_set_description' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_set_description'>
      <parameter type-id='80f4b756'/>
      <parameter is-variadic='yes'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='ed7ba047'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c9fe421c'/>
    </function-type>
    <function-type size-in-bits='64' id='ee076206'>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='containers.c' language='LANG_C11'>
    <function-decl name='sn_nn_sequential' mangled-name='sn_nn_sequential' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_sequential'>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_parameters' mangled-name='sn_nn_parameters' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_parameters'>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='experts.c' language='LANG_C11'>
    <class-decl name='sn_nn_mixture_options' size-in-bits='384' is-struct='yes' naming-typedef-id='154c0d3c' visibility='default' id='060e08cf'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='activation' type-id='953b12f8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='raw_shares' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_nn_mixture_options' type-id='060e08cf' id='154c0d3c'/>
    <qualified-type-def type-id='154c0d3c' const='yes' id='44716e4c'/>
    <pointer-type-def type-id='44716e4c' size-in-bits='64' id='2490ca92'/>
    <pointer-type-def type-id='ee076206' size-in-bits='64' id='953b12f8'/>
    <function-decl name='sn_nn_mixture_of_experts' mangled-name='sn_nn_mixture_of_experts' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_mixture_of_experts'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='2490ca92'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_quantized_mixture' mangled-name='sn_nn_quantized_mixture' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_quantized_mixture'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='2490ca92'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='forward.c' language='LANG_C11'>
    <function-decl name='sn_forward_many' mangled-name='sn_forward_many' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_forward_many'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_forward' mangled-name='sn_forward' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_forward'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='dropout.c' language='LANG_C11'>
    <function-decl name='sn_dropout' mangled-name='sn_dropout' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dropout'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_channel_dropout' mangled-name='sn_channel_dropout' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_channel_dropout'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='probability_losses.c' language='LANG_C11'>
    <enum-decl name='sn_reduction' naming-typedef-id='3f86c38f' id='a56959a3'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_REDUCE_MEAN' value='0'/>
      <enumerator name='SN_REDUCE_SUM' value='1'/>
      <enumerator name='SN_REDUCE_NONE' value='2'/>
      <enumerator name='SN_REDUCE_BATCH_MEAN' value='3'/>
    </enum-decl>
    <class-decl name='sn_binary_cross_entropy_options' size-in-bits='448' is-struct='yes' naming-typedef-id='d3f6fe27' visibility='default' id='21e4e4e8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='reduction' type-id='3f86c38f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_binary_cross_entropy_options' type-id='21e4e4e8' id='d3f6fe27'/>
    <typedef-decl name='sn_reduction' type-id='a56959a3' id='3f86c38f'/>
    <qualified-type-def type-id='d3f6fe27' const='yes' id='67617f77'/>
    <pointer-type-def type-id='67617f77' size-in-bits='64' id='1b7b7f67'/>
    <function-decl name='sn_binary_cross_entropy' mangled-name='sn_binary_cross_entropy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_binary_cross_entropy'>
      <parameter type-id='1b7b7f67'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_binary_cross_entropy_with_logits' mangled-name='sn_binary_cross_entropy_with_logits' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_binary_cross_entropy_with_logits'>
      <parameter type-id='1b7b7f67'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_focal_loss' mangled-name='sn_focal_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_focal_loss'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='3f86c38f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_dice_loss' mangled-name='sn_dice_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dice_loss'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='3f86c38f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_kl_div' mangled-name='sn_kl_div' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_kl_div'>
      <parameter type-id='c894953d'/>
      <parameter type-id='3f86c38f'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='regression_losses.c' language='LANG_C11'>
    <class-decl name='sn_gaussian_nll_options' size-in-bits='384' is-struct='yes' naming-typedef-id='5ff30fb9' visibility='default' id='1e0f3412'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='reduction' type-id='3f86c38f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='full' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='epsilon' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_poisson_nll_options' size-in-bits='384' is-struct='yes' naming-typedef-id='0709796d' visibility='default' id='bb80ac9c'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='reduction' type-id='3f86c38f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='full' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='40'>
        <var-decl name='is_rate' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='epsilon' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_gaussian_nll_options' type-id='1e0f3412' id='5ff30fb9'/>
    <typedef-decl name='sn_poisson_nll_options' type-id='bb80ac9c' id='0709796d'/>
    <qualified-type-def type-id='5ff30fb9' const='yes' id='804338a9'/>
    <pointer-type-def type-id='804338a9' size-in-bits='64' id='6cd1f639'/>
    <qualified-type-def type-id='0709796d' const='yes' id='ee863fbd'/>
    <pointer-type-def type-id='ee863fbd' size-in-bits='64' id='14561ab5'/>
    <function-decl name='sn_mse_loss' mangled-name='sn_mse_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_mse_loss'>
      <parameter type-id='3f86c38f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_l1_loss' mangled-name='sn_l1_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_l1_loss'>
      <parameter type-id='3f86c38f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_huber_loss' mangled-name='sn_huber_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_huber_loss'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='3f86c38f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_smooth_l1_loss' mangled-name='sn_smooth_l1_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_smooth_l1_loss'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='3f86c38f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_gaussian_nll_loss' mangled-name='sn_gaussian_nll_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_gaussian_nll_loss'>
      <parameter type-id='6cd1f639'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_poisson_nll_loss' mangled-name='sn_poisson_nll_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_poisson_nll_loss'>
      <parameter type-id='14561ab5'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='similarity.c' language='LANG_C11'>
    <class-decl name='sn_triplet_options' size-in-bits='512' is-struct='yes' naming-typedef-id='594c319f' visibility='default' id='52f1c1fe'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='reduction' type-id='3f86c38f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='p' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='epsilon' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='swap' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_triplet_options' type-id='52f1c1fe' id='594c319f'/>
    <qualified-type-def type-id='594c319f' const='yes' id='a928e5af'/>
    <pointer-type-def type-id='a928e5af' size-in-bits='64' id='d061505f'/>
    <function-decl name='sn_normalize' mangled-name='sn_normalize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_normalize'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_cosine_similarity' mangled-name='sn_cosine_similarity' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_cosine_similarity'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_margin_ranking_loss' mangled-name='sn_margin_ranking_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_margin_ranking_loss'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='3f86c38f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_cosine_embedding_loss' mangled-name='sn_cosine_embedding_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_cosine_embedding_loss'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='3f86c38f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_contrastive_loss' mangled-name='sn_contrastive_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_contrastive_loss'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='3f86c38f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_triplet_margin_loss' mangled-name='sn_triplet_margin_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_triplet_margin_loss'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='d061505f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_info_nce_loss' mangled-name='sn_info_nce_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_info_nce_loss'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='3f86c38f'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='functions.c' language='LANG_C11'>
    <class-decl name='sn_rope_options' size-in-bits='960' is-struct='yes' naming-typedef-id='0f2ab02f' visibility='default' id='579e75b4'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='interleaved' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='width' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='base' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='scale' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='offset' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_rope_options' type-id='579e75b4' id='0f2ab02f'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='512' id='c5d13f42'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <qualified-type-def type-id='0f2ab02f' const='yes' id='0e88899f'/>
    <pointer-type-def type-id='0e88899f' size-in-bits='64' id='95f0c7ef'/>
    <function-decl name='sn_nn_function' mangled-name='sn_nn_function' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_function'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='953b12f8'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_identity' mangled-name='sn_nn_identity' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_identity'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_flatten' mangled-name='sn_nn_flatten' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_flatten'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_sinusoidal_positions' mangled-name='sn_nn_sinusoidal_positions' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_sinusoidal_positions'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_relu' mangled-name='sn_nn_relu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_relu'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_gelu' mangled-name='sn_nn_gelu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_gelu'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_gelu_tanh' mangled-name='sn_nn_gelu_tanh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_gelu_tanh'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_silu' mangled-name='sn_nn_silu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_silu'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_mish' mangled-name='sn_nn_mish' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_mish'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_softplus' mangled-name='sn_nn_softplus' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_softplus'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_sigmoid' mangled-name='sn_nn_sigmoid' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_sigmoid'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_tanh' mangled-name='sn_nn_tanh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_tanh'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_hard_sigmoid' mangled-name='sn_nn_hard_sigmoid' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_hard_sigmoid'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_hard_swish' mangled-name='sn_nn_hard_swish' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_hard_swish'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_selu' mangled-name='sn_nn_selu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_selu'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_relu6' mangled-name='sn_nn_relu6' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_relu6'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_softsign' mangled-name='sn_nn_softsign' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_softsign'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_tanh_shrink' mangled-name='sn_nn_tanh_shrink' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_tanh_shrink'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_log_sigmoid' mangled-name='sn_nn_log_sigmoid' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_log_sigmoid'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_softmin' mangled-name='sn_nn_softmin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_softmin'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_glu' mangled-name='sn_nn_glu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_glu'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_softmax' mangled-name='sn_nn_softmax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_softmax'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_log_softmax' mangled-name='sn_nn_log_softmax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_log_softmax'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_normalize' mangled-name='sn_nn_normalize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_normalize'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_leaky_relu' mangled-name='sn_nn_leaky_relu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_leaky_relu'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_elu' mangled-name='sn_nn_elu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_elu'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_celu' mangled-name='sn_nn_celu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_celu'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_hard_shrink' mangled-name='sn_nn_hard_shrink' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_hard_shrink'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_soft_shrink' mangled-name='sn_nn_soft_shrink' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_soft_shrink'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_hard_tanh' mangled-name='sn_nn_hard_tanh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_hard_tanh'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_threshold' mangled-name='sn_nn_threshold' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_threshold'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_rrelu' mangled-name='sn_nn_rrelu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_rrelu'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_prelu' mangled-name='sn_nn_prelu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_prelu'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_dropout' mangled-name='sn_nn_dropout' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_dropout'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_unflatten' mangled-name='sn_nn_unflatten' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_unflatten'>
      <parameter type-id='48a9eea5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_rope' mangled-name='sn_nn_rope' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_rope'>
      <parameter type-id='95f0c7ef'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='hooks.c' language='LANG_C11'>
    <class-decl name='sn_module_hook' size-in-bits='640' is-struct='yes' naming-typedef-id='3f3d10ac' visibility='default' id='a2373db5'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='before' type-id='8500a861' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='after' type-id='07ab58d3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='output_gradient' type-id='2b2b0cb0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='input_gradient' type-id='2b2b0cb0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='release' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_module_hook' type-id='a2373db5' id='3f3d10ac'/>
    <qualified-type-def type-id='3f3d10ac' const='yes' id='aaf44bbc'/>
    <pointer-type-def type-id='aaf44bbc' size-in-bits='64' id='b492fd22'/>
    <pointer-type-def type-id='5801de3f' size-in-bits='64' id='07ab58d3'/>
    <pointer-type-def type-id='e54274f6' size-in-bits='64' id='2b2b0cb0'/>
    <function-decl name='sn_module_add_hook' mangled-name='sn_module_add_hook' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_add_hook'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b492fd22'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_module_remove_hook' mangled-name='sn_module_remove_hook' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_remove_hook'>
      <parameter type-id='80f4b756'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-type size-in-bits='64' id='5801de3f'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c9fe421c'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='init.c' language='LANG_C11'>
    <enum-decl name='sn_fan' naming-typedef-id='bfb6034b' id='7f699d4f'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_FAN_IN' value='0'/>
      <enumerator name='SN_FAN_OUT' value='1'/>
    </enum-decl>
    <typedef-decl name='sn_fan' type-id='7f699d4f' id='bfb6034b'/>
    <function-decl name='sn_init_constant' mangled-name='sn_init_constant' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_init_constant'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_init_uniform' mangled-name='sn_init_uniform' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_init_uniform'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_init_normal' mangled-name='sn_init_normal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_init_normal'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_init_kaiming_uniform' mangled-name='sn_init_kaiming_uniform' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_init_kaiming_uniform'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='bfb6034b'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_init_kaiming_normal' mangled-name='sn_init_kaiming_normal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_init_kaiming_normal'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='bfb6034b'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_init_xavier_uniform' mangled-name='sn_init_xavier_uniform' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_init_xavier_uniform'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_init_xavier_normal' mangled-name='sn_init_xavier_normal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_init_xavier_normal'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_init_orthogonal' mangled-name='sn_init_orthogonal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_init_orthogonal'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='instance_norm.c' language='LANG_C11'>
    <class-decl name='sn_nn_instance_norm_options' size-in-bits='448' is-struct='yes' naming-typedef-id='de2406b6' visibility='default' id='07da9f4d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='epsilon' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='momentum' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='affine' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='136'>
        <var-decl name='running_stats' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_nn_instance_norm_options' type-id='07da9f4d' id='de2406b6'/>
    <qualified-type-def type-id='de2406b6' const='yes' id='6de2f046'/>
    <pointer-type-def type-id='6de2f046' size-in-bits='64' id='68407a04'/>
    <function-decl name='sn_instance_norm' mangled-name='sn_instance_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_instance_norm'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_instance_norm' mangled-name='sn_nn_instance_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_instance_norm'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='68407a04'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='kv_cache.c' language='LANG_C11'>
    <class-decl name='sn_attention_options' size-in-bits='960' is-struct='yes' naming-typedef-id='ff417fbd' visibility='default' id='267685a8'>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='causal' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='scale' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='dropout' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='window' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='soft_cap' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='page_size' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='reserved' type-id='c1c22e6c' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_attention_options' type-id='267685a8' id='ff417fbd'/>
    <qualified-type-def type-id='ff417fbd' const='yes' id='d917f52d'/>
    <pointer-type-def type-id='d917f52d' size-in-bits='64' id='c7b6ba05'/>
    <function-decl name='sn_kv_cache_new' mangled-name='sn_kv_cache_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_kv_cache_new'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_kv_cache_release' mangled-name='sn_kv_cache_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_kv_cache_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_kv_cache_append' mangled-name='sn_kv_cache_append' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_kv_cache_append'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_kv_cache_append_joined' mangled-name='sn_kv_cache_append_joined' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_kv_cache_append_joined'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_kv_cache_storage' mangled-name='sn_kv_cache_storage' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_kv_cache_storage'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_kv_cache_attend' mangled-name='sn_kv_cache_attend' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_kv_cache_attend'>
      <parameter type-id='c7b6ba05'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_kv_cache_length' mangled-name='sn_kv_cache_length' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_kv_cache_length'>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='sn_kv_cache_truncate' mangled-name='sn_kv_cache_truncate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_kv_cache_truncate'>
      <parameter type-id='9da381c4'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_kv_cache_reorder' mangled-name='sn_kv_cache_reorder' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_kv_cache_reorder'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_kv_cache_select' mangled-name='sn_kv_cache_select' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_kv_cache_select'>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='linear.c' language='LANG_C11'>
    <enum-decl name='sn_bag_mode' naming-typedef-id='e7256106' id='a6336a62'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_BAG_MEAN' value='0'/>
      <enumerator name='SN_BAG_SUM' value='1'/>
      <enumerator name='SN_BAG_MAX' value='2'/>
    </enum-decl>
    <class-decl name='sn_embedding_bag_options' size-in-bits='448' is-struct='yes' naming-typedef-id='3a8b161f' visibility='default' id='53c9ef02'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='mode' type-id='e7256106' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='has_padding_index' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='padding_index' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_nn_embedding_options' size-in-bits='448' is-struct='yes' naming-typedef-id='13ca35f5' visibility='default' id='d4e18636'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='has_padding_index' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='padding_index' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_nn_linear_options' size-in-bits='384' is-struct='yes' naming-typedef-id='8e02f6a7' visibility='default' id='35d310e2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='no_bias' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='transposed' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved' type-id='c1c22e6c' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_bag_mode' type-id='a6336a62' id='e7256106'/>
    <typedef-decl name='sn_embedding_bag_options' type-id='53c9ef02' id='3a8b161f'/>
    <typedef-decl name='sn_nn_embedding_options' type-id='d4e18636' id='13ca35f5'/>
    <typedef-decl name='sn_nn_linear_options' type-id='35d310e2' id='8e02f6a7'/>
    <qualified-type-def type-id='3a8b161f' const='yes' id='7eb2b90f'/>
    <pointer-type-def type-id='7eb2b90f' size-in-bits='64' id='9859753f'/>
    <qualified-type-def type-id='13ca35f5' const='yes' id='fb564a05'/>
    <pointer-type-def type-id='fb564a05' size-in-bits='64' id='d7d6c7fd'/>
    <qualified-type-def type-id='8e02f6a7' const='yes' id='de33aff7'/>
    <pointer-type-def type-id='de33aff7' size-in-bits='64' id='a85dd8e7'/>
    <function-decl name='sn_nn_linear' mangled-name='sn_nn_linear' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_linear'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='a85dd8e7'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_embedding' mangled-name='sn_nn_embedding' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_embedding'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='d7d6c7fd'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_forward_bags' mangled-name='sn_forward_bags' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_forward_bags'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_embedding_bag' mangled-name='sn_nn_embedding_bag' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_embedding_bag'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9859753f'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lora.c' language='LANG_C11'>
    <class-decl name='sn_nn_lora_options' size-in-bits='384' is-struct='yes' naming-typedef-id='9448d7e6' visibility='default' id='f4576e7b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='alpha' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dropout' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_nn_lora_options' type-id='f4576e7b' id='9448d7e6'/>
    <qualified-type-def type-id='9448d7e6' const='yes' id='e2616436'/>
    <pointer-type-def type-id='e2616436' size-in-bits='64' id='7b509814'/>
    <function-decl name='sn_nn_lora' mangled-name='sn_nn_lora' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_lora'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='7b509814'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_lora_scale' mangled-name='sn_module_lora_scale' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_lora_scale'>
      <return type-id='a0eb0f08'/>
    </function-decl>
    <function-decl name='sn_module_add_lora' mangled-name='sn_module_add_lora' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_add_lora'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='7b509814'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_module_matrix' mangled-name='sn_module_matrix' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_matrix'>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_merge_lora' mangled-name='sn_module_merge_lora' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_merge_lora'>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='module.c' language='LANG_C11'>
    <function-decl name='sn_module_share' mangled-name='sn_module_share' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_share'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_release' mangled-name='sn_module_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_data' mangled-name='sn_module_data' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_data'>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='sn_module_kind' mangled-name='sn_module_kind' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_kind'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='sn_module_child_count' mangled-name='sn_module_child_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_child_count'>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='sn_module_child_at' mangled-name='sn_module_child_at' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_child_at'>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_is_training' mangled-name='sn_module_is_training' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_is_training'>
      <return type-id='c894953d'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='norm.c' language='LANG_C11'>
    <class-decl name='sn_nn_norm_options' size-in-bits='448' is-struct='yes' naming-typedef-id='aeae037c' visibility='default' id='69558d59'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='epsilon' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='momentum' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='no_affine' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='136'>
        <var-decl name='no_bias' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='144'>
        <var-decl name='no_running_stats' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='weight_offset' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved' type-id='c5bff621' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_nn_norm_options' type-id='69558d59' id='aeae037c'/>
    <qualified-type-def type-id='aeae037c' const='yes' id='5185ba0c'/>
    <pointer-type-def type-id='5185ba0c' size-in-bits='64' id='7b8409d2'/>
    <function-decl name='sn_nn_batch_norm' mangled-name='sn_nn_batch_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_batch_norm'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='7b8409d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_group_norm' mangled-name='sn_nn_group_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_group_norm'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='7b8409d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_layer_norm' mangled-name='sn_nn_layer_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_layer_norm'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='7b8409d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_rms_norm' mangled-name='sn_nn_rms_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_rms_norm'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='7b8409d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='parameters.c' language='LANG_C11'>
    <class-decl name='sn_selection' size-in-bits='448' is-struct='yes' naming-typedef-id='7331c1c4' visibility='default' id='aa93c4a1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='names' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='except' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='min_rank' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='max_rank' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_selection' type-id='aa93c4a1' id='7331c1c4'/>
    <qualified-type-def type-id='7331c1c4' const='yes' id='ea510bd4'/>
    <pointer-type-def type-id='ea510bd4' size-in-bits='64' id='db95e0da'/>
    <pointer-type-def type-id='9da381c4' size-in-bits='64' id='cb785ebf'/>
    <function-decl name='sn_module_parameters' mangled-name='sn_module_parameters' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_parameters'>
      <parameter type-id='db95e0da'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_set_frozen' mangled-name='sn_module_set_frozen' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_set_frozen'>
      <parameter type-id='db95e0da'/>
      <parameter type-id='c894953d'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_module_zero_grad' mangled-name='sn_module_zero_grad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_zero_grad'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_module_count_parameters' mangled-name='sn_module_count_parameters' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_count_parameters'>
      <parameter type-id='cb785ebf'/>
      <parameter type-id='cb785ebf'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='quantized.c' language='LANG_C11'>
    <class-decl name='sn_module_quantize_options' size-in-bits='576' is-struct='yes' naming-typedef-id='941d4dd1' visibility='default' id='d5114990'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='names' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='except' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='allow_int8' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='81cc5708' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_nn_quantized_embedding_options' size-in-bits='320' is-struct='yes' naming-typedef-id='f26b5783' visibility='default' id='8d85a624'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='f32_rows' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8'>
        <var-decl name='fixed_scales' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_nn_quantized_linear_options' size-in-bits='320' is-struct='yes' naming-typedef-id='f1a9e43d' visibility='default' id='2c8986d0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='allow_int8' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='fixed_scales' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='c5bff621' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_quantized' size-in-bits='256' is-struct='yes' naming-typedef-id='ae7fe55b' visibility='default' id='d2f15e92'>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='bits' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='224'>
        <var-decl name='group_size' type-id='95e97e5e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_module_quantize_options' type-id='d5114990' id='941d4dd1'/>
    <typedef-decl name='sn_nn_quantized_embedding_options' type-id='8d85a624' id='f26b5783'/>
    <typedef-decl name='sn_nn_quantized_linear_options' type-id='2c8986d0' id='f1a9e43d'/>
    <typedef-decl name='sn_quantized' type-id='d2f15e92' id='ae7fe55b'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='384' id='81cc5708'>
      <subrange length='6' type-id='f0981eeb' id='52fa524b'/>
    </array-type-def>
    <qualified-type-def type-id='941d4dd1' const='yes' id='308a9221'/>
    <pointer-type-def type-id='308a9221' size-in-bits='64' id='7523e751'/>
    <qualified-type-def type-id='f26b5783' const='yes' id='96680ab3'/>
    <pointer-type-def type-id='96680ab3' size-in-bits='64' id='5ec8aedb'/>
    <qualified-type-def type-id='f1a9e43d' const='yes' id='9051fe6d'/>
    <pointer-type-def type-id='9051fe6d' size-in-bits='64' id='781349c5'/>
    <function-decl name='sn_module_quantized_weight' mangled-name='sn_module_quantized_weight' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_quantized_weight'>
      <return type-id='ae7fe55b'/>
    </function-decl>
    <function-decl name='sn_nn_quantized_linear' mangled-name='sn_nn_quantized_linear' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_quantized_linear'>
      <parameter type-id='ae7fe55b'/>
      <parameter type-id='781349c5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_quantized_experts' mangled-name='sn_nn_quantized_experts' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_quantized_experts'>
      <parameter type-id='ae7fe55b'/>
      <parameter type-id='781349c5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_quantized_embedding_with' mangled-name='sn_nn_quantized_embedding_with' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_quantized_embedding_with'>
      <parameter type-id='ae7fe55b'/>
      <parameter type-id='5ec8aedb'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_quantized_embedding' mangled-name='sn_nn_quantized_embedding' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_quantized_embedding'>
      <parameter type-id='ae7fe55b'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_quantize' mangled-name='sn_module_quantize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_quantize'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='7523e751'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_module_dequantize' mangled-name='sn_module_dequantize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_dequantize'>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='recurrent.c' language='LANG_C11'>
    <class-decl name='sn_nn_recurrent_options' size-in-bits='384' is-struct='yes' naming-typedef-id='3c86ed9a' visibility='default' id='4fd8dd25'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='layers' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='bidirectional' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='40'>
        <var-decl name='no_bias' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dropout' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_recurrent_state' size-in-bits='128' is-struct='yes' naming-typedef-id='753535fe' visibility='default' id='ff573eb7'/>
    <typedef-decl name='sn_nn_recurrent_options' type-id='4fd8dd25' id='3c86ed9a'/>
    <typedef-decl name='sn_recurrent_state' type-id='ff573eb7' id='753535fe'/>
    <qualified-type-def type-id='3c86ed9a' const='yes' id='a912804a'/>
    <pointer-type-def type-id='a912804a' size-in-bits='64' id='88201720'/>
    <qualified-type-def type-id='753535fe' const='yes' id='2f1ba0ae'/>
    <pointer-type-def type-id='2f1ba0ae' size-in-bits='64' id='ac7dafcc'/>
    <pointer-type-def type-id='753535fe' size-in-bits='64' id='543b5b1f'/>
    <function-decl name='sn_forward_recurrent' mangled-name='sn_forward_recurrent' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_forward_recurrent'>
      <parameter type-id='ac7dafcc'/>
      <parameter type-id='543b5b1f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_lstm' mangled-name='sn_nn_lstm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_lstm'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='88201720'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_gru' mangled-name='sn_nn_gru' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_gru'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='88201720'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_rnn' mangled-name='sn_nn_rnn' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_rnn'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='88201720'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='reparametrize.c' language='LANG_C11'>
    <function-decl name='sn_nn_weight_norm' mangled-name='sn_nn_weight_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_weight_norm'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_spectral_norm' mangled-name='sn_nn_spectral_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_spectral_norm'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='selection.c' language='LANG_C11'>
    <pointer-type-def type-id='c894953d' size-in-bits='64' id='d8e6b335'/>
    <function-decl name='sn_module_select' mangled-name='sn_module_select' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_select'>
      <parameter type-id='db95e0da'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_check_source' mangled-name='sn_module_check_source' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_check_source'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='d8e6b335'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='spatial.c' language='LANG_C11'>
    <enum-decl name='sn_resize_mode' naming-typedef-id='08d60ff4' id='e4b96720'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_RESIZE_NEAREST' value='0'/>
      <enumerator name='SN_RESIZE_NEAREST_EXACT' value='1'/>
      <enumerator name='SN_RESIZE_LINEAR' value='2'/>
      <enumerator name='SN_RESIZE_CUBIC' value='3'/>
      <enumerator name='SN_RESIZE_AREA' value='4'/>
    </enum-decl>
    <class-decl name='sn_nn_conv_options' size-in-bits='2880' is-struct='yes' naming-typedef-id='74d1c338' visibility='default' id='abecfedd'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='stride' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='padding' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='dilation' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1728'>
        <var-decl name='groups' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1760'>
        <var-decl name='same_padding' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1768'>
        <var-decl name='no_bias' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1792'>
        <var-decl name='output_padding' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2368'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_nn_resize_options' size-in-bits='960' is-struct='yes' naming-typedef-id='26eab252' visibility='default' id='40247ee7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='sizes' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='factor' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='linear' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='648'>
        <var-decl name='align_corners' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='scale' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='mode' type-id='08d60ff4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='800'>
        <var-decl name='antialias' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='reserved' type-id='c1c22e6c' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_pool_options' size-in-bits='2304' is-struct='yes' naming-typedef-id='41d5d8dd' visibility='default' id='5b7d9bae'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='stride' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='padding' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='dilation' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1728'>
        <var-decl name='ceil_mode' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1736'>
        <var-decl name='exclude_padding' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1792'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_nn_conv_options' type-id='abecfedd' id='74d1c338'/>
    <typedef-decl name='sn_nn_resize_options' type-id='40247ee7' id='26eab252'/>
    <typedef-decl name='sn_pool_options' type-id='5b7d9bae' id='41d5d8dd'/>
    <typedef-decl name='sn_resize_mode' type-id='e4b96720' id='08d60ff4'/>
    <qualified-type-def type-id='74d1c338' const='yes' id='6f3b7588'/>
    <pointer-type-def type-id='6f3b7588' size-in-bits='64' id='bc9a2e06'/>
    <qualified-type-def type-id='26eab252' const='yes' id='e458f7a2'/>
    <pointer-type-def type-id='e458f7a2' size-in-bits='64' id='000dab18'/>
    <qualified-type-def type-id='41d5d8dd' const='yes' id='c809f66d'/>
    <pointer-type-def type-id='c809f66d' size-in-bits='64' id='2eaeb1c5'/>
    <function-decl name='sn_nn_conv' mangled-name='sn_nn_conv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_conv'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='bc9a2e06'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_conv_transpose' mangled-name='sn_nn_conv_transpose' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_conv_transpose'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='bc9a2e06'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_max_pool' mangled-name='sn_nn_max_pool' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_max_pool'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='2eaeb1c5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_avg_pool' mangled-name='sn_nn_avg_pool' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_avg_pool'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='2eaeb1c5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_adaptive_max_pool' mangled-name='sn_nn_adaptive_max_pool' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_adaptive_max_pool'>
      <parameter type-id='48a9eea5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_adaptive_avg_pool' mangled-name='sn_nn_adaptive_avg_pool' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_adaptive_avg_pool'>
      <parameter type-id='48a9eea5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_resize' mangled-name='sn_nn_resize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_resize'>
      <parameter type-id='000dab18'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='state.c' language='LANG_C11'>
    <class-decl name='sn_load_options' size-in-bits='320' is-struct='yes' naming-typedef-id='117dde4b' visibility='default' id='87795ef0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='allow_missing' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8'>
        <var-decl name='allow_extra' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_load_options' type-id='87795ef0' id='117dde4b'/>
    <qualified-type-def type-id='117dde4b' const='yes' id='a2d5347b'/>
    <pointer-type-def type-id='a2d5347b' size-in-bits='64' id='a6a15b83'/>
    <function-decl name='sn_module_state_dict' mangled-name='sn_module_state_dict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_state_dict'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_load_state_dict' mangled-name='sn_module_load_state_dict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_load_state_dict'>
      <parameter type-id='a6a15b83'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_module_save' mangled-name='sn_module_save' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_save'>
      <parameter type-id='80f4b756'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_module_load' mangled-name='sn_module_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_load'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='a6a15b83'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='transformer.c' language='LANG_C11'>
    <class-decl name='sn_nn_transformer_options' size-in-bits='576' is-struct='yes' naming-typedef-id='3a0c119f' visibility='default' id='7c256a30'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='feedforward_width' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dropout' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='activation' type-id='953b12f8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='epsilon' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='norm_first' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='264'>
        <var-decl name='no_bias' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='272'>
        <var-decl name='final_norm' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_nn_transformer_options' type-id='7c256a30' id='3a0c119f'/>
    <qualified-type-def type-id='3a0c119f' const='yes' id='a603dc0f'/>
    <pointer-type-def type-id='a603dc0f' size-in-bits='64' id='7d138e3f'/>
    <function-decl name='sn_forward_encoder' mangled-name='sn_forward_encoder' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_forward_encoder'>
      <parameter type-id='5b065d57'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_forward_decoder' mangled-name='sn_forward_decoder' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_forward_decoder'>
      <parameter type-id='5b065d57'/>
      <parameter type-id='5b065d57'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_encoder_layer' mangled-name='sn_nn_encoder_layer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_encoder_layer'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='7d138e3f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_decoder_layer' mangled-name='sn_nn_decoder_layer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_decoder_layer'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='7d138e3f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_encoder' mangled-name='sn_nn_encoder' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_encoder'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='7d138e3f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_decoder' mangled-name='sn_nn_decoder' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_decoder'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='7d138e3f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_forward_transformer' mangled-name='sn_forward_transformer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_forward_transformer'>
      <parameter type-id='5b065d57'/>
      <parameter type-id='5b065d57'/>
      <parameter type-id='5b065d57'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_transformer' mangled-name='sn_nn_transformer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_transformer'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='7d138e3f'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='tree.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='8' id='89feb1ec'>
      <subrange length='1' type-id='f0981eeb' id='52f813b4'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='a84c031d' size-in-bits='160' id='664ac0b7'>
      <subrange length='20' type-id='f0981eeb' id='fdca39cf'/>
    </array-type-def>
    <type-decl name='signed char' size-in-bits='8' id='28577a57'/>
    <class-decl name='_IO_FILE' size-in-bits='1728' is-struct='yes' visibility='default' id='ec1ed955'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='_flags' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='_IO_read_ptr' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='_IO_read_end' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='_IO_read_base' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='_IO_write_base' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='_IO_write_ptr' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='_IO_write_end' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='_IO_buf_base' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='_IO_buf_end' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='_IO_save_base' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='_IO_backup_base' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='_IO_save_end' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='_markers' type-id='e4c6fa61' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='_chain' type-id='dca988a5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='_fileno' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='928'>
        <var-decl name='_flags2' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='_old_offset' type-id='79989e9c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='_cur_column' type-id='f0981eec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1040'>
        <var-decl name='_vtable_offset' type-id='28577a57' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1048'>
        <var-decl name='_shortbuf' type-id='89feb1ec' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='_lock' type-id='cecf4ea7' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='_offset' type-id='724e4de6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='_codecvt' type-id='570f8c59' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='_wide_data' type-id='c65a1f29' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='_freeres_list' type-id='dca988a5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='_freeres_buf' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='__pad5' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='_mode' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1568'>
        <var-decl name='_unused2' type-id='664ac0b7' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='FILE' type-id='ec1ed955' id='aa12d1ba'/>
    <typedef-decl name='_IO_lock_t' type-id='48b5725f' id='bb4788fa'/>
    <typedef-decl name='__off64_t' type-id='95e97e5f' id='724e4de6'/>
    <typedef-decl name='__off_t' type-id='95e97e5f' id='79989e9c'/>
    <type-decl name='unsigned short int' size-in-bits='16' id='f0981eec'/>
    <pointer-type-def type-id='aa12d1ba' size-in-bits='64' id='822cd80b'/>
    <pointer-type-def type-id='ec1ed955' size-in-bits='64' id='dca988a5'/>
    <pointer-type-def type-id='a4036571' size-in-bits='64' id='570f8c59'/>
    <pointer-type-def type-id='bb4788fa' size-in-bits='64' id='cecf4ea7'/>
    <pointer-type-def type-id='010ae0b9' size-in-bits='64' id='e4c6fa61'/>
    <pointer-type-def type-id='79bd3751' size-in-bits='64' id='c65a1f29'/>
    <class-decl name='_IO_codecvt' is-struct='yes' visibility='default' is-declaration-only='yes' id='a4036571'/>
    <class-decl name='_IO_marker' is-struct='yes' visibility='default' is-declaration-only='yes' id='010ae0b9'/>
    <class-decl name='_IO_wide_data' is-struct='yes' visibility='default' is-declaration-only='yes' id='79bd3751'/>
    <function-decl name='sn_module_child' mangled-name='sn_module_child' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_child'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_tensor' mangled-name='sn_module_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_tensor'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_module_replace' mangled-name='sn_module_replace' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_replace'>
      <parameter type-id='80f4b756'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_module_set_training' mangled-name='sn_module_set_training' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_set_training'>
      <parameter type-id='c894953d'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_module_to_device' mangled-name='sn_module_to_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_to_device'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_module_to_dtype' mangled-name='sn_module_to_dtype' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_to_dtype'>
      <parameter type-id='541fe5d2'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_module_print' mangled-name='sn_module_print' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_module_print'>
      <parameter type-id='822cd80b'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='vision.c' language='LANG_C11'>
    <function-decl name='sn_nn_pixel_shuffle' mangled-name='sn_nn_pixel_shuffle' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_pixel_shuffle'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_pixel_unshuffle' mangled-name='sn_nn_pixel_unshuffle' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_pixel_unshuffle'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nn_channel_dropout' mangled-name='sn_nn_channel_dropout' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nn_channel_dropout'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='collected.c' language='LANG_C11'>
    <function-decl name='sn_grad' mangled-name='sn_grad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_grad'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_has_grad' mangled-name='sn_has_grad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_has_grad'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_has_sparse_grad' mangled-name='sn_has_sparse_grad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_has_sparse_grad'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_sparse_grad' mangled-name='sn_sparse_grad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_sparse_grad'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_set_grad' mangled-name='sn_set_grad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_set_grad'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_zero_grad' mangled-name='sn_zero_grad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_zero_grad'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_scale_grad' mangled-name='sn_scale_grad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scale_grad'>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='print.c' language='LANG_C11'>
    <class-decl name='sn_print_options' size-in-bits='448' is-struct='yes' naming-typedef-id='19bbdd40' visibility='default' id='cadbdb09'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='digits' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='line_width' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='threshold' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='edge' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_print_options' type-id='cadbdb09' id='19bbdd40'/>
    <qualified-type-def type-id='19bbdd40' const='yes' id='3ea18d30'/>
    <pointer-type-def type-id='3ea18d30' size-in-bits='64' id='b2511fee'/>
    <function-decl name='sn_print' mangled-name='sn_print' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_print'>
      <parameter type-id='822cd80b'/>
      <parameter type-id='b2511fee'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='read.c' language='LANG_C11'>
    <pointer-type-def type-id='a0eb0f08' size-in-bits='64' id='7408d286'/>
    <pointer-type-def type-id='eaa32e2f' size-in-bits='64' id='63e171df'/>
    <function-decl name='sn_eval' mangled-name='sn_eval' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_eval'>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_stream_submit' mangled-name='sn_stream_submit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_stream_submit'>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_read' mangled-name='sn_read' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_read'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_item' mangled-name='sn_item' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_item'>
      <parameter type-id='7408d286'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_export' mangled-name='sn_export' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_export'>
      <parameter type-id='63e171df'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_read_begin' mangled-name='sn_read_begin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_read_begin'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_read_ready' mangled-name='sn_read_ready' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_read_ready'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_read_end' mangled-name='sn_read_end' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_read_end'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_write_graph_dot' mangled-name='sn_write_graph_dot' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_write_graph_dot'>
      <parameter type-id='822cd80b'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_write_plan_dot' mangled-name='sn_write_plan_dot' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_write_plan_dot'>
      <parameter type-id='822cd80b'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='variable.c' language='LANG_C11'>
    <function-decl name='sn_variable' mangled-name='sn_variable' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_variable'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_state' mangled-name='sn_state' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_state'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_share' mangled-name='sn_share' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_share'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_detach' mangled-name='sn_detach' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_detach'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_is_variable' mangled-name='sn_is_variable' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_is_variable'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_same_variable' mangled-name='sn_same_variable' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_same_variable'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_requires_grad' mangled-name='sn_requires_grad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_requires_grad'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_set_requires_grad' mangled-name='sn_set_requires_grad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_set_requires_grad'>
      <parameter type-id='c894953d'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_assign' mangled-name='sn_assign' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_assign'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_assign_statistic' mangled-name='sn_assign_statistic' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_assign_statistic'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_apply_step' mangled-name='sn_apply_step' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_apply_step'>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_step_was_taken' mangled-name='sn_step_was_taken' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_step_was_taken'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_variable_reset' mangled-name='sn_variable_reset' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_variable_reset'>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='attention.c' language='LANG_C11'>
    <function-decl name='sn_attention' mangled-name='sn_attention' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_attention'>
      <parameter type-id='c7b6ba05'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='create.c' language='LANG_C11'>
    <function-decl name='sn_full' mangled-name='sn_full' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_full'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_zeros' mangled-name='sn_zeros' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_zeros'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_ones' mangled-name='sn_ones' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_ones'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_empty' mangled-name='sn_empty' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_empty'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_full_like' mangled-name='sn_full_like' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_full_like'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_zeros_like' mangled-name='sn_zeros_like' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_zeros_like'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_ones_like' mangled-name='sn_ones_like' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_ones_like'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_empty_like' mangled-name='sn_empty_like' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_empty_like'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_arange' mangled-name='sn_arange' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_arange'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_linspace' mangled-name='sn_linspace' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_linspace'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_eye' mangled-name='sn_eye' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_eye'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_one_hot' mangled-name='sn_one_hot' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_one_hot'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_cast' mangled-name='sn_cast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_cast'>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_bitcast' mangled-name='sn_bitcast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_bitcast'>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_to_device' mangled-name='sn_to_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_to_device'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='data.c' language='LANG_C11'>
    <function-decl name='sn_check' mangled-name='sn_check' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_check'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_error' mangled-name='sn_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_error'>
      <parameter type-id='c9fe421c'/>
      <parameter type-id='80f4b756'/>
      <parameter is-variadic='yes'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_last_error_tensor' mangled-name='sn_last_error_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_last_error_tensor'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_shape' mangled-name='sn_shape' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_shape'>
      <return type-id='48a9eea5'/>
    </function-decl>
    <function-decl name='sn_rank' mangled-name='sn_rank' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_rank'>
      <return type-id='95e97e5e'/>
    </function-decl>
    <function-decl name='sn_element_count' mangled-name='sn_element_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_element_count'>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='sn_size' mangled-name='sn_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_size'>
      <parameter type-id='95e97e5e'/>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='sn_dtype_of' mangled-name='sn_dtype_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dtype_of'>
      <return type-id='541fe5d2'/>
    </function-decl>
    <function-decl name='sn_device_of' mangled-name='sn_device_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_device_of'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_from_data' mangled-name='sn_from_data' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_from_data'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_wrap' mangled-name='sn_wrap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_wrap'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='541fe5d2'/>
      <parameter type-id='b7f9d8e6'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='distributions.c' language='LANG_C11'>
    <function-decl name='sn_standard_gamma' mangled-name='sn_standard_gamma' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_standard_gamma'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_beta' mangled-name='sn_beta' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_beta'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_poisson' mangled-name='sn_poisson' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_poisson'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_truncated_normal' mangled-name='sn_truncated_normal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_truncated_normal'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='multinomial.c' language='LANG_C11'>
    <function-decl name='sn_multinomial' mangled-name='sn_multinomial' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_multinomial'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='random.c' language='LANG_C11'>
    <class-decl name='sn_generator_state' size-in-bits='128' is-struct='yes' naming-typedef-id='ea289525' visibility='default' id='f23f7e64'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='counter' type-id='9c313c2d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_generator_state' type-id='f23f7e64' id='ea289525'/>
    <function-decl name='sn_generator_new' mangled-name='sn_generator_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_generator_new'>
      <parameter type-id='9c313c2d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_generator_release' mangled-name='sn_generator_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_generator_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_generator_get_state' mangled-name='sn_generator_get_state' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_generator_get_state'>
      <return type-id='ea289525'/>
    </function-decl>
    <function-decl name='sn_generator_set_state' mangled-name='sn_generator_set_state' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_generator_set_state'>
      <parameter type-id='ea289525'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_manual_seed' mangled-name='sn_manual_seed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_manual_seed'>
      <parameter type-id='9c313c2d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_uniform' mangled-name='sn_uniform' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_uniform'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_normal' mangled-name='sn_normal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_normal'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_bernoulli' mangled-name='sn_bernoulli' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_bernoulli'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_bernoulli_tensor' mangled-name='sn_bernoulli_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_bernoulli_tensor'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_randint' mangled-name='sn_randint' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_randint'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_permutation' mangled-name='sn_permutation' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_permutation'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_categorical' mangled-name='sn_categorical' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_categorical'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='webgpu.c' language='LANG_C11'>
    <pointer-type-def type-id='35bd72f4' size-in-bits='64' id='bf6af142'/>
    <pointer-type-def type-id='bf6af142' size-in-bits='64' id='bd5a06b8'/>
    <pointer-type-def type-id='ab14bbb4' size-in-bits='64' id='43caab12'/>
    <pointer-type-def type-id='43caab12' size-in-bits='64' id='f00b8928'/>
    <pointer-type-def type-id='2bd3d125' size-in-bits='64' id='581b5455'/>
    <pointer-type-def type-id='581b5455' size-in-bits='64' id='320603ed'/>
    <class-decl name='WGPUBufferImpl' is-struct='yes' visibility='default' is-declaration-only='yes' id='35bd72f4'/>
    <class-decl name='WGPUDeviceImpl' is-struct='yes' visibility='default' is-declaration-only='yes' id='ab14bbb4'/>
    <class-decl name='WGPUQueueImpl' is-struct='yes' visibility='default' is-declaration-only='yes' id='2bd3d125'/>
    <function-decl name='sn_webgpu_adopt' mangled-name='sn_webgpu_adopt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_webgpu_adopt'>
      <parameter type-id='43caab12'/>
      <parameter type-id='581b5455'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_webgpu_handles' mangled-name='sn_webgpu_handles' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_webgpu_handles'>
      <parameter type-id='f00b8928'/>
      <parameter type-id='320603ed'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_webgpu_wrap' mangled-name='sn_webgpu_wrap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_webgpu_wrap'>
      <parameter type-id='bf6af142'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='541fe5d2'/>
      <parameter type-id='b7f9d8e6'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_webgpu_export' mangled-name='sn_webgpu_export' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_webgpu_export'>
      <parameter type-id='bd5a06b8'/>
      <parameter type-id='cb785ebf'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='binary.c' language='LANG_C11'>
    <function-decl name='sn_add' mangled-name='sn_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_add'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_add_scalar' mangled-name='sn_add_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_add_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_sub' mangled-name='sn_sub' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_sub'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_sub_scalar' mangled-name='sn_sub_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_sub_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_mul' mangled-name='sn_mul' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_mul'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_mul_scalar' mangled-name='sn_mul_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_mul_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_div' mangled-name='sn_div' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_div'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_div_scalar' mangled-name='sn_div_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_div_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_floor_div' mangled-name='sn_floor_div' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_floor_div'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_floor_div_scalar' mangled-name='sn_floor_div_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_floor_div_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_remainder' mangled-name='sn_remainder' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_remainder'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_remainder_scalar' mangled-name='sn_remainder_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_remainder_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_fmod' mangled-name='sn_fmod' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_fmod'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_fmod_scalar' mangled-name='sn_fmod_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_fmod_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_maximum' mangled-name='sn_maximum' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_maximum'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_maximum_scalar' mangled-name='sn_maximum_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_maximum_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_minimum' mangled-name='sn_minimum' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_minimum'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_minimum_scalar' mangled-name='sn_minimum_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_minimum_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_pow' mangled-name='sn_pow' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_pow'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_atan2' mangled-name='sn_atan2' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_atan2'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_equal' mangled-name='sn_equal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_equal'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_equal_scalar' mangled-name='sn_equal_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_equal_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_not_equal' mangled-name='sn_not_equal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_not_equal'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_not_equal_scalar' mangled-name='sn_not_equal_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_not_equal_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_less' mangled-name='sn_less' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_less'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_less_scalar' mangled-name='sn_less_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_less_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_less_equal' mangled-name='sn_less_equal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_less_equal'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_less_equal_scalar' mangled-name='sn_less_equal_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_less_equal_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_greater' mangled-name='sn_greater' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_greater'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_greater_scalar' mangled-name='sn_greater_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_greater_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_greater_equal' mangled-name='sn_greater_equal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_greater_equal'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_greater_equal_scalar' mangled-name='sn_greater_equal_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_greater_equal_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_logical_and' mangled-name='sn_logical_and' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_logical_and'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_logical_or' mangled-name='sn_logical_or' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_logical_or'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_logical_xor' mangled-name='sn_logical_xor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_logical_xor'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_bitwise_and' mangled-name='sn_bitwise_and' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_bitwise_and'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_bitwise_and_scalar' mangled-name='sn_bitwise_and_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_bitwise_and_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_bitwise_or' mangled-name='sn_bitwise_or' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_bitwise_or'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_bitwise_or_scalar' mangled-name='sn_bitwise_or_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_bitwise_or_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_bitwise_xor' mangled-name='sn_bitwise_xor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_bitwise_xor'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_bitwise_xor_scalar' mangled-name='sn_bitwise_xor_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_bitwise_xor_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_shift_left' mangled-name='sn_shift_left' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_shift_left'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_shift_left_scalar' mangled-name='sn_shift_left_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_shift_left_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_shift_right' mangled-name='sn_shift_right' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_shift_right'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_shift_right_scalar' mangled-name='sn_shift_right_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_shift_right_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_scalar_sub' mangled-name='sn_scalar_sub' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scalar_sub'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_scalar_div' mangled-name='sn_scalar_div' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scalar_div'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_scalar_pow' mangled-name='sn_scalar_pow' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scalar_pow'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_pow_scalar' mangled-name='sn_pow_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_pow_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='logarithms.c' language='LANG_C11'>
    <function-decl name='sn_logaddexp' mangled-name='sn_logaddexp' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_logaddexp'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_xlogy' mangled-name='sn_xlogy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_xlogy'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_logcumsumexp' mangled-name='sn_logcumsumexp' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_logcumsumexp'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='piecewise.c' language='LANG_C11'>
    <function-decl name='sn_hard_tanh' mangled-name='sn_hard_tanh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_hard_tanh'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_relu6' mangled-name='sn_relu6' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_relu6'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_threshold' mangled-name='sn_threshold' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_threshold'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_selu' mangled-name='sn_selu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_selu'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_celu' mangled-name='sn_celu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_celu'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_rrelu' mangled-name='sn_rrelu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_rrelu'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_softsign' mangled-name='sn_softsign' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_softsign'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_tanh_shrink' mangled-name='sn_tanh_shrink' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tanh_shrink'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_hard_shrink' mangled-name='sn_hard_shrink' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_hard_shrink'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_soft_shrink' mangled-name='sn_soft_shrink' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_soft_shrink'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_softmin' mangled-name='sn_softmin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_softmin'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nan_to_num' mangled-name='sn_nan_to_num' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nan_to_num'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='select.c' language='LANG_C11'>
    <function-decl name='sn_where' mangled-name='sn_where' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_where'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_masked_fill' mangled-name='sn_masked_fill' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_masked_fill'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_clamp_tensor' mangled-name='sn_clamp_tensor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_clamp_tensor'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_clamp' mangled-name='sn_clamp' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_clamp'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_clamp_min' mangled-name='sn_clamp_min' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_clamp_min'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_clamp_max' mangled-name='sn_clamp_max' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_clamp_max'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_lerp' mangled-name='sn_lerp' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_lerp'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_lerp_scalar' mangled-name='sn_lerp_scalar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_lerp_scalar'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_isclose' mangled-name='sn_isclose' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_isclose'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='special.c' language='LANG_C11'>
    <function-decl name='sn_erfc' mangled-name='sn_erfc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_erfc'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_erfinv' mangled-name='sn_erfinv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_erfinv'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_lgamma' mangled-name='sn_lgamma' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_lgamma'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_digamma' mangled-name='sn_digamma' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_digamma'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='unary.c' language='LANG_C11'>
    <function-decl name='sn_acos' mangled-name='sn_acos' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_acos'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_acosh' mangled-name='sn_acosh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_acosh'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_asin' mangled-name='sn_asin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_asin'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_asinh' mangled-name='sn_asinh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_asinh'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_atan' mangled-name='sn_atan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_atan'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_atanh' mangled-name='sn_atanh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_atanh'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_cos' mangled-name='sn_cos' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_cos'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_cosh' mangled-name='sn_cosh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_cosh'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_erf' mangled-name='sn_erf' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_erf'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_exp' mangled-name='sn_exp' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_exp'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_expm1' mangled-name='sn_expm1' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_expm1'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_log' mangled-name='sn_log' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_log'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_log1p' mangled-name='sn_log1p' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_log1p'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_sin' mangled-name='sn_sin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_sin'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_sinh' mangled-name='sn_sinh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_sinh'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_sqrt' mangled-name='sn_sqrt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_sqrt'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_tan' mangled-name='sn_tan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tan'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_tanh' mangled-name='sn_tanh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tanh'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_reciprocal' mangled-name='sn_reciprocal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_reciprocal'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_rsqrt' mangled-name='sn_rsqrt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_rsqrt'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_sigmoid' mangled-name='sn_sigmoid' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_sigmoid'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_log2' mangled-name='sn_log2' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_log2'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_log10' mangled-name='sn_log10' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_log10'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_neg' mangled-name='sn_neg' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_neg'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_abs' mangled-name='sn_abs' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_abs'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_round' mangled-name='sn_round' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_round'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_floor' mangled-name='sn_floor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_floor'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_ceil' mangled-name='sn_ceil' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_ceil'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_trunc' mangled-name='sn_trunc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_trunc'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_square' mangled-name='sn_square' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_square'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_sign' mangled-name='sn_sign' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_sign'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_isnan' mangled-name='sn_isnan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_isnan'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_isinf' mangled-name='sn_isinf' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_isinf'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_isfinite' mangled-name='sn_isfinite' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_isfinite'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_logical_not' mangled-name='sn_logical_not' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_logical_not'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_bitwise_not' mangled-name='sn_bitwise_not' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_bitwise_not'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='complex.c' language='LANG_C11'>
    <function-decl name='sn_complex' mangled-name='sn_complex' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_complex'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_polar' mangled-name='sn_polar' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_polar'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_real' mangled-name='sn_real' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_real'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_imag' mangled-name='sn_imag' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_imag'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_conj' mangled-name='sn_conj' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_conj'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_angle' mangled-name='sn_angle' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_angle'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_view_as_real' mangled-name='sn_view_as_real' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_view_as_real'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_view_as_complex' mangled-name='sn_view_as_complex' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_view_as_complex'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='index.c' language='LANG_C11'>
    <enum-decl name='sn_aggregation' naming-typedef-id='6528a660' id='94ec4b0c'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_AGGREGATE_SUM' value='0'/>
      <enumerator name='SN_AGGREGATE_MEAN' value='1'/>
      <enumerator name='SN_AGGREGATE_PROD' value='2'/>
      <enumerator name='SN_AGGREGATE_MAX' value='3'/>
      <enumerator name='SN_AGGREGATE_MIN' value='4'/>
    </enum-decl>
    <typedef-decl name='sn_aggregation' type-id='94ec4b0c' id='6528a660'/>
    <function-decl name='sn_gather' mangled-name='sn_gather' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_gather'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_scatter' mangled-name='sn_scatter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scatter'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_scatter_add' mangled-name='sn_scatter_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scatter_add'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_scatter_reduce' mangled-name='sn_scatter_reduce' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scatter_reduce'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='6528a660'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_index_select' mangled-name='sn_index_select' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_index_select'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_index_assign' mangled-name='sn_index_assign' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_index_assign'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_index_add' mangled-name='sn_index_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_index_add'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_index_reduce' mangled-name='sn_index_reduce' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_index_reduce'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='6528a660'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_masked_select' mangled-name='sn_masked_select' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_masked_select'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nonzero' mangled-name='sn_nonzero' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nonzero'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='order.c' language='LANG_C11'>
    <function-decl name='sn_argsort' mangled-name='sn_argsort' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_argsort'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_argpartition' mangled-name='sn_argpartition' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_argpartition'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_sort' mangled-name='sn_sort' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_sort'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_sort_with_indices' mangled-name='sn_sort_with_indices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_sort_with_indices'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_topk' mangled-name='sn_topk' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_topk'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='require.c' language='LANG_C11'>
    <function-decl name='sn_require' mangled-name='sn_require' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_require'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_any_failed' mangled-name='sn_any_failed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_any_failed'>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='search.c' language='LANG_C11'>
    <function-decl name='sn_searchsorted' mangled-name='sn_searchsorted' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_searchsorted'>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_bucketize' mangled-name='sn_bucketize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_bucketize'>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_isin' mangled-name='sn_isin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_isin'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_unique' mangled-name='sn_unique' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_unique'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_bincount' mangled-name='sn_bincount' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_bincount'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_histogram' mangled-name='sn_histogram' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_histogram'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='segment.c' language='LANG_C11'>
    <function-decl name='sn_segment_reduce' mangled-name='sn_segment_reduce' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_segment_reduce'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='6528a660'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_segment_softmax' mangled-name='sn_segment_softmax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_segment_softmax'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_repeat_interleave' mangled-name='sn_repeat_interleave' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_repeat_interleave'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='several.c' language='LANG_C11'>
    <function-decl name='sn_index' mangled-name='sn_index' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_index'>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_index_put' mangled-name='sn_index_put' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_index_put'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='call.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='192' id='e9ef7fc0'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='48a9eea5' size-in-bits='2304' id='599302f8'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='541fe5d2' size-in-bits='128' alignment-in-bits='32' id='13b70c47'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <class-decl name='sn_kernel_options' size-in-bits='3840' is-struct='yes' naming-typedef-id='792f1962' visibility='default' id='c191e4f1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='constants' type-id='e9d3a943' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='shapes' type-id='599302f8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2816'>
        <var-decl name='dtypes' type-id='13b70c47' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2944'>
        <var-decl name='threads' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3136'>
        <var-decl name='group' type-id='e9ef7fc0' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='3328'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_kernel_options' type-id='c191e4f1' id='792f1962'/>
    <qualified-type-def type-id='792f1962' const='yes' id='122a21b2'/>
    <pointer-type-def type-id='122a21b2' size-in-bits='64' id='3052e248'/>
    <function-decl name='sn_kernel_call' mangled-name='sn_kernel_call' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_kernel_call'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='3052e248'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_kernel_prepare' mangled-name='sn_kernel_prepare' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_kernel_prepare'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='3052e248'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_prepared_kernel_call' mangled-name='sn_prepared_kernel_call' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_prepared_kernel_call'>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_prepared_kernel_release' mangled-name='sn_prepared_kernel_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_prepared_kernel_release'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='definition.c' language='LANG_C11'>
    <class-decl name='sn_kernel_arguments' size-in-bits='320' is-struct='yes' naming-typedef-id='b7fe1bd8' visibility='default' id='db7e7c6b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='inputs' type-id='81fe4351' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='outputs' type-id='81fe4351' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='constants' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='queue' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_kernel_array' size-in-bits='704' is-struct='yes' naming-typedef-id='943d8011' visibility='default' id='484677f2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='data' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='shape' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='dtype' type-id='541fe5d2' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_kernel_definition' size-in-bits='1728' is-struct='yes' naming-typedef-id='01ffea65' visibility='default' id='4232e9ec'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='inputs' type-id='c55c6851' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='outputs' type-id='c55c6851' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='input_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='output_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='constants' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='constant_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='cpu' type-id='91fadf1d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='cuda' type-id='d1c49d89' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='wgsl' type-id='d1c49d89' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='metal' type-id='d1c49d89' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='cuda_launch' type-id='91fadf1d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='backward' type-id='8dafbde9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1024'>
        <var-decl name='ordered' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1088'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='release' type-id='b7f9d8e6' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_kernel_gradient_arguments' size-in-bits='384' is-struct='yes' naming-typedef-id='f927c213' visibility='default' id='9bec0812'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='output_index' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='constants' type-id='505bed1a' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_kernel_operand' size-in-bits='512' is-struct='yes' naming-typedef-id='545ea3b1' visibility='default' id='fd470fda'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dtypes' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='ranks' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='like' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='may_reuse' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_kernel_source' size-in-bits='128' is-struct='yes' naming-typedef-id='d1c49d89' visibility='default' id='0efdd354'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='body' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='header' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint32_t' type-id='f0981eed' id='62f1140c'/>
    <typedef-decl name='sn_kernel_arguments' type-id='db7e7c6b' id='b7fe1bd8'/>
    <typedef-decl name='sn_kernel_array' type-id='484677f2' id='943d8011'/>
    <typedef-decl name='sn_kernel_definition' type-id='4232e9ec' id='01ffea65'/>
    <typedef-decl name='sn_kernel_function' type-id='29303526' id='9e48fd24'/>
    <typedef-decl name='sn_kernel_gradient' type-id='0db9d0eb' id='cf362a84'/>
    <typedef-decl name='sn_kernel_gradient_arguments' type-id='9bec0812' id='f927c213'/>
    <typedef-decl name='sn_kernel_operand' type-id='fd470fda' id='545ea3b1'/>
    <typedef-decl name='sn_kernel_source' type-id='0efdd354' id='d1c49d89'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eed'/>
    <qualified-type-def type-id='b7fe1bd8' const='yes' id='6c846f88'/>
    <pointer-type-def type-id='6c846f88' size-in-bits='64' id='767bbc06'/>
    <qualified-type-def type-id='943d8011' const='yes' id='09304621'/>
    <pointer-type-def type-id='09304621' size-in-bits='64' id='81fe4351'/>
    <qualified-type-def type-id='01ffea65' const='yes' id='469f3c95'/>
    <pointer-type-def type-id='469f3c95' size-in-bits='64' id='ebaca0ad'/>
    <qualified-type-def type-id='f927c213' const='yes' id='c3a37943'/>
    <pointer-type-def type-id='c3a37943' size-in-bits='64' id='6358204b'/>
    <qualified-type-def type-id='545ea3b1' const='yes' id='6104ad21'/>
    <pointer-type-def type-id='6104ad21' size-in-bits='64' id='c55c6851'/>
    <pointer-type-def type-id='9e48fd24' size-in-bits='64' id='91fadf1d'/>
    <pointer-type-def type-id='cf362a84' size-in-bits='64' id='8dafbde9'/>
    <function-decl name='sn_kernel_new' mangled-name='sn_kernel_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_kernel_new'>
      <parameter type-id='ebaca0ad'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_kernel_release' mangled-name='sn_kernel_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_kernel_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='29303526'>
      <parameter type-id='767bbc06'/>
      <return type-id='c9fe421c'/>
    </function-type>
    <function-type size-in-bits='64' id='0db9d0eb'>
      <parameter type-id='6358204b'/>
      <return type-id='c9fe421c'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='cholesky.c' language='LANG_C11'>
    <function-decl name='sn_cholesky' mangled-name='sn_cholesky' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_cholesky'>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='einsum.c' language='LANG_C11'>
    <function-decl name='sn_einsum' mangled-name='sn_einsum' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_einsum'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='grouped.c' language='LANG_C11'>
    <function-decl name='sn_grouped_matmul' mangled-name='sn_grouped_matmul' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_grouped_matmul'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='integer.c' language='LANG_C11'>
    <function-decl name='sn_integer_matmul' mangled-name='sn_integer_matmul' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_integer_matmul'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='least_squares.c' language='LANG_C11'>
    <function-decl name='sn_lstsq' mangled-name='sn_lstsq' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_lstsq'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_pinv' mangled-name='sn_pinv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_pinv'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lu.c' language='LANG_C11'>
    <function-decl name='sn_lu' mangled-name='sn_lu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_lu'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_solve' mangled-name='sn_solve' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_solve'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_inverse' mangled-name='sn_inverse' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_inverse'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_det' mangled-name='sn_det' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_det'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_slogdet' mangled-name='sn_slogdet' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_slogdet'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='matmul.c' language='LANG_C11'>
    <function-decl name='sn_matmul' mangled-name='sn_matmul' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_matmul'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_linear' mangled-name='sn_linear' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_linear'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='qr.c' language='LANG_C11'>
    <function-decl name='sn_qr' mangled-name='sn_qr' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_qr'>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='spectral.c' language='LANG_C11'>
    <function-decl name='sn_eigh' mangled-name='sn_eigh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_eigh'>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_svd' mangled-name='sn_svd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_svd'>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='triangular.c' language='LANG_C11'>
    <function-decl name='sn_solve_triangular' mangled-name='sn_solve_triangular' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_solve_triangular'>
      <parameter type-id='c894953d'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='classification.c' language='LANG_C11'>
    <enum-decl name='sn_average' naming-typedef-id='449e31c1' id='85ab6785'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_AVERAGE_MACRO' value='0'/>
      <enumerator name='SN_AVERAGE_MICRO' value='1'/>
      <enumerator name='SN_AVERAGE_WEIGHTED' value='2'/>
      <enumerator name='SN_AVERAGE_NONE' value='3'/>
    </enum-decl>
    <typedef-decl name='sn_average' type-id='85ab6785' id='449e31c1'/>
    <function-decl name='sn_top_k_accuracy' mangled-name='sn_top_k_accuracy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_top_k_accuracy'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_confusion_matrix' mangled-name='sn_confusion_matrix' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_confusion_matrix'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_precision' mangled-name='sn_precision' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_precision'>
      <parameter type-id='449e31c1'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_recall' mangled-name='sn_recall' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_recall'>
      <parameter type-id='449e31c1'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_f1_score' mangled-name='sn_f1_score' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_f1_score'>
      <parameter type-id='449e31c1'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_auroc' mangled-name='sn_auroc' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_auroc'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='activation.c' language='LANG_C11'>
    <function-decl name='sn_leaky_relu' mangled-name='sn_leaky_relu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_leaky_relu'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_elu' mangled-name='sn_elu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_elu'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_gelu' mangled-name='sn_gelu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_gelu'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_gelu_tanh' mangled-name='sn_gelu_tanh' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_gelu_tanh'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_silu' mangled-name='sn_silu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_silu'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_mish' mangled-name='sn_mish' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_mish'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_softplus' mangled-name='sn_softplus' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_softplus'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_log_sigmoid' mangled-name='sn_log_sigmoid' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_log_sigmoid'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_hard_sigmoid' mangled-name='sn_hard_sigmoid' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_hard_sigmoid'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_hard_swish' mangled-name='sn_hard_swish' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_hard_swish'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_relu' mangled-name='sn_relu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_relu'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_prelu' mangled-name='sn_prelu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_prelu'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_glu' mangled-name='sn_glu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_glu'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='conv.c' language='LANG_C11'>
    <class-decl name='sn_conv_options' size-in-bits='2880' is-struct='yes' naming-typedef-id='31f8d725' visibility='default' id='bcac0daa'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='stride' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='padding' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='dilation' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1728'>
        <var-decl name='groups' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1760'>
        <var-decl name='same_padding' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1792'>
        <var-decl name='output_padding' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='2368'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_conv_options' type-id='bcac0daa' id='31f8d725'/>
    <qualified-type-def type-id='31f8d725' const='yes' id='ab0c9135'/>
    <pointer-type-def type-id='ab0c9135' size-in-bits='64' id='63c873cd'/>
    <function-decl name='sn_conv' mangled-name='sn_conv' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_conv'>
      <parameter type-id='63c873cd'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_conv_transpose' mangled-name='sn_conv_transpose' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_conv_transpose'>
      <parameter type-id='63c873cd'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='cross_entropy.c' language='LANG_C11'>
    <class-decl name='sn_cross_entropy_options' size-in-bits='832' is-struct='yes' naming-typedef-id='f7a3a199' visibility='default' id='7a1534cc'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='reduction' type-id='3f86c38f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='has_ignore_index' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='ignore_index' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='label_smoothing' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_cross_entropy_options' type-id='7a1534cc' id='f7a3a199'/>
    <qualified-type-def type-id='f7a3a199' const='yes' id='95f1dbe9'/>
    <pointer-type-def type-id='95f1dbe9' size-in-bits='64' id='cebcf3f9'/>
    <function-decl name='sn_reduce_loss' mangled-name='sn_reduce_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_reduce_loss'>
      <parameter type-id='3f86c38f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_cross_entropy' mangled-name='sn_cross_entropy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_cross_entropy'>
      <parameter type-id='cebcf3f9'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_nll_loss' mangled-name='sn_nll_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nll_loss'>
      <parameter type-id='cebcf3f9'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='ctc.c' language='LANG_C11'>
    <class-decl name='sn_ctc_options' size-in-bits='448' is-struct='yes' naming-typedef-id='065a9893' visibility='default' id='5871a6c6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='reduction' type-id='3f86c38f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='blank' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='zero_infinity' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_ctc_options' type-id='5871a6c6' id='065a9893'/>
    <qualified-type-def type-id='065a9893' const='yes' id='0aa51883'/>
    <pointer-type-def type-id='0aa51883' size-in-bits='64' id='6ae5d20b'/>
    <function-decl name='sn_ctc_loss' mangled-name='sn_ctc_loss' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_ctc_loss'>
      <parameter type-id='6ae5d20b'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='embedding.c' language='LANG_C11'>
    <class-decl name='sn_embedding_options' size-in-bits='384' is-struct='yes' naming-typedef-id='446326de' visibility='default' id='39eb9a5f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='has_padding_index' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='padding_index' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_embedding_options' type-id='39eb9a5f' id='446326de'/>
    <qualified-type-def type-id='446326de' const='yes' id='9e5cc16e'/>
    <pointer-type-def type-id='9e5cc16e' size-in-bits='64' id='90043e0c'/>
    <function-decl name='sn_embedding' mangled-name='sn_embedding' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_embedding'>
      <parameter type-id='90043e0c'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='embedding_bag.c' language='LANG_C11'>
    <function-decl name='sn_embedding_bag' mangled-name='sn_embedding_bag' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_embedding_bag'>
      <parameter type-id='9859753f'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='norm.c' language='LANG_C11'>
    <function-decl name='sn_layer_norm' mangled-name='sn_layer_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_layer_norm'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_rms_norm' mangled-name='sn_rms_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_rms_norm'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_group_norm' mangled-name='sn_group_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_group_norm'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_batch_norm' mangled-name='sn_batch_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_batch_norm'>
      <parameter type-id='c894953d'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='pool.c' language='LANG_C11'>
    <function-decl name='sn_max_pool' mangled-name='sn_max_pool' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_max_pool'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='2eaeb1c5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_max_pool_with_indices' mangled-name='sn_max_pool_with_indices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_max_pool_with_indices'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='2eaeb1c5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_avg_pool' mangled-name='sn_avg_pool' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_avg_pool'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='2eaeb1c5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_adaptive_max_pool' mangled-name='sn_adaptive_max_pool' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_adaptive_max_pool'>
      <parameter type-id='48a9eea5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_adaptive_max_pool_with_indices' mangled-name='sn_adaptive_max_pool_with_indices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_adaptive_max_pool_with_indices'>
      <parameter type-id='48a9eea5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_adaptive_avg_pool' mangled-name='sn_adaptive_avg_pool' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_adaptive_avg_pool'>
      <parameter type-id='48a9eea5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_max_unpool' mangled-name='sn_max_unpool' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_max_unpool'>
      <parameter type-id='48a9eea5'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='positions.c' language='LANG_C11'>
    <function-decl name='sn_rope' mangled-name='sn_rope' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_rope'>
      <parameter type-id='95f0c7ef'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_sinusoidal_positions' mangled-name='sn_sinusoidal_positions' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_sinusoidal_positions'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='recurrence.c' language='LANG_C11'>
    <enum-decl name='sn_cell' naming-typedef-id='f4f63ba2' id='041c6446'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_CELL_TANH' value='0'/>
      <enumerator name='SN_CELL_LSTM' value='1'/>
      <enumerator name='SN_CELL_GRU' value='2'/>
    </enum-decl>
    <class-decl name='sn_recurrence_options' size-in-bits='512' is-struct='yes' naming-typedef-id='17b0755d' visibility='default' id='a24e16b2'>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='start' type-id='753535fe' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_cell' type-id='041c6446' id='f4f63ba2'/>
    <typedef-decl name='sn_recurrence_options' type-id='a24e16b2' id='17b0755d'/>
    <qualified-type-def type-id='17b0755d' const='yes' id='432537cd'/>
    <pointer-type-def type-id='432537cd' size-in-bits='64' id='9a9700a5'/>
    <function-decl name='sn_recurrence' mangled-name='sn_recurrence' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_recurrence'>
      <parameter type-id='f4f63ba2'/>
      <parameter type-id='9a9700a5'/>
      <parameter type-id='543b5b1f'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='resize.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='a0eb0f08' size-in-bits='192' id='ea00fd49'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <class-decl name='sn_resize_options' size-in-bits='1152' is-struct='yes' naming-typedef-id='3bd543ef' visibility='default' id='78787350'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='mode' type-id='08d60ff4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='sizes' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='factors' type-id='ea00fd49' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='align_corners' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='840'>
        <var-decl name='antialias' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_resize_options' type-id='78787350' id='3bd543ef'/>
    <qualified-type-def type-id='3bd543ef' const='yes' id='e6fc267f'/>
    <pointer-type-def type-id='e6fc267f' size-in-bits='64' id='f3f057cf'/>
    <function-decl name='sn_resize' mangled-name='sn_resize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_resize'>
      <parameter type-id='f3f057cf'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_resize_nearest' mangled-name='sn_resize_nearest' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_resize_nearest'>
      <parameter type-id='48a9eea5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_resize_linear' mangled-name='sn_resize_linear' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_resize_linear'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='format.c' language='LANG_C11'>
    <class-decl name='sn_weight_format_info' size-in-bits='128' is-struct='yes' naming-typedef-id='6ebab075' visibility='default' id='58911dae'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='block_values' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='block_bytes' type-id='95e97e5e' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_weight_format_info' type-id='58911dae' id='6ebab075'/>
    <function-decl name='sn_weight_format_describe' mangled-name='sn_weight_format_describe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_weight_format_describe'>
      <parameter type-id='95e97e5e'/>
      <return type-id='6ebab075'/>
    </function-decl>
    <function-decl name='sn_quantize' mangled-name='sn_quantize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_quantize'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='ae7fe55b'/>
    </function-decl>
    <function-decl name='sn_quantize_closest' mangled-name='sn_quantize_closest' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_quantize_closest'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='ae7fe55b'/>
    </function-decl>
    <function-decl name='sn_quantized_shape' mangled-name='sn_quantized_shape' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_quantized_shape'>
      <parameter type-id='ae7fe55b'/>
      <return type-id='48a9eea5'/>
    </function-decl>
    <function-decl name='sn_dequantize' mangled-name='sn_dequantize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dequantize'>
      <parameter type-id='ae7fe55b'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_quantized_embedding' mangled-name='sn_quantized_embedding' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_quantized_embedding'>
      <parameter type-id='ae7fe55b'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='product.c' language='LANG_C11'>
    <class-decl name='sn_quantized_options' size-in-bits='512' is-struct='yes' naming-typedef-id='31641492' visibility='default' id='39300c83'>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='allow_int8' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='81cc5708' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_quantized_options' type-id='39300c83' id='31641492'/>
    <qualified-type-def type-id='31641492' const='yes' id='7368da62'/>
    <pointer-type-def type-id='7368da62' size-in-bits='64' id='f60f9f58'/>
    <function-decl name='sn_quantized_linear' mangled-name='sn_quantized_linear' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_quantized_linear'>
      <parameter type-id='ae7fe55b'/>
      <parameter type-id='f60f9f58'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_quantized_matmul' mangled-name='sn_quantized_matmul' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_quantized_matmul'>
      <parameter type-id='ae7fe55b'/>
      <parameter type-id='f60f9f58'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='distance.c' language='LANG_C11'>
    <function-decl name='sn_cdist' mangled-name='sn_cdist' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_cdist'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='quantile.c' language='LANG_C11'>
    <enum-decl name='sn_quantile_method' naming-typedef-id='a222bda9' id='96fbb395'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_QUANTILE_LINEAR' value='0'/>
      <enumerator name='SN_QUANTILE_LOWER' value='1'/>
      <enumerator name='SN_QUANTILE_HIGHER' value='2'/>
      <enumerator name='SN_QUANTILE_NEAREST' value='3'/>
      <enumerator name='SN_QUANTILE_MIDPOINT' value='4'/>
    </enum-decl>
    <typedef-decl name='sn_quantile_method' type-id='96fbb395' id='a222bda9'/>
    <function-decl name='sn_median' mangled-name='sn_median' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_median'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_quantile' mangled-name='sn_quantile' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_quantile'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='a222bda9'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='reduce.c' language='LANG_C11'>
    <function-decl name='sn_sum' mangled-name='sn_sum' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_sum'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_prod' mangled-name='sn_prod' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_prod'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_max' mangled-name='sn_max' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_max'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_min' mangled-name='sn_min' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_min'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_any' mangled-name='sn_any' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_any'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_all' mangled-name='sn_all' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_all'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_mean' mangled-name='sn_mean' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_mean'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_logsumexp' mangled-name='sn_logsumexp' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_logsumexp'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_var' mangled-name='sn_var' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_var'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_std' mangled-name='sn_std' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_std'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_norm' mangled-name='sn_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_norm'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_argmax' mangled-name='sn_argmax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_argmax'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_argmin' mangled-name='sn_argmin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_argmin'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_max_with_indices' mangled-name='sn_max_with_indices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_max_with_indices'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_min_with_indices' mangled-name='sn_min_with_indices' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_min_with_indices'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='scan.c' language='LANG_C11'>
    <function-decl name='sn_cumsum' mangled-name='sn_cumsum' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_cumsum'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_cumprod' mangled-name='sn_cumprod' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_cumprod'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_cummax' mangled-name='sn_cummax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_cummax'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_cummin' mangled-name='sn_cummin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_cummin'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='softmax.c' language='LANG_C11'>
    <function-decl name='sn_softmax' mangled-name='sn_softmax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_softmax'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_log_softmax' mangled-name='sn_log_softmax' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_log_softmax'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='grid.c' language='LANG_C11'>
    <function-decl name='sn_meshgrid' mangled-name='sn_meshgrid' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_meshgrid'>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_diag_embed' mangled-name='sn_diag_embed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_diag_embed'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_diag' mangled-name='sn_diag' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_diag'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='join.c' language='LANG_C11'>
    <enum-decl name='sn_pad_mode' naming-typedef-id='9f1bb667' id='992f20f3'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_PAD_CONSTANT' value='0'/>
      <enumerator name='SN_PAD_REFLECT' value='1'/>
      <enumerator name='SN_PAD_REPLICATE' value='2'/>
      <enumerator name='SN_PAD_CIRCULAR' value='3'/>
    </enum-decl>
    <typedef-decl name='sn_pad_mode' type-id='992f20f3' id='9f1bb667'/>
    <function-decl name='sn_cat' mangled-name='sn_cat' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_cat'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_stack' mangled-name='sn_stack' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_stack'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_tile' mangled-name='sn_tile' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tile'>
      <parameter type-id='48a9eea5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_repeat' mangled-name='sn_repeat' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_repeat'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_roll' mangled-name='sn_roll' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_roll'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_pad' mangled-name='sn_pad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_pad'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='9f1bb667'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_tril' mangled-name='sn_tril' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tril'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_triu' mangled-name='sn_triu' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_triu'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='slice.c' language='LANG_C11'>
    <class-decl name='sn_range' size-in-bits='256' is-struct='yes' naming-typedef-id='c9821d5f' visibility='default' id='bddb7386'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='axis' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='start' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='stop' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='step' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_range' type-id='bddb7386' id='c9821d5f'/>
    <qualified-type-def type-id='c9821d5f' const='yes' id='49204e4f'/>
    <pointer-type-def type-id='49204e4f' size-in-bits='64' id='82db68ff'/>
    <function-decl name='sn_slice' mangled-name='sn_slice' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_slice'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_slice_axes' mangled-name='sn_slice_axes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_slice_axes'>
      <parameter type-id='82db68ff'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_slice_assign' mangled-name='sn_slice_assign' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_slice_assign'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_slice_add' mangled-name='sn_slice_add' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_slice_add'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_slice_axes_assign' mangled-name='sn_slice_axes_assign' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_slice_axes_assign'>
      <parameter type-id='82db68ff'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_select' mangled-name='sn_select' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_select'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_split' mangled-name='sn_split' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_split'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='505bed1a'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='view.c' language='LANG_C11'>
    <function-decl name='sn_reshape' mangled-name='sn_reshape' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_reshape'>
      <parameter type-id='48a9eea5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_flatten' mangled-name='sn_flatten' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_flatten'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_squeeze' mangled-name='sn_squeeze' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_squeeze'>
      <parameter type-id='48a9eea5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_unsqueeze' mangled-name='sn_unsqueeze' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_unsqueeze'>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_permute' mangled-name='sn_permute' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_permute'>
      <parameter type-id='48a9eea5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_transpose' mangled-name='sn_transpose' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_transpose'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_move_axis' mangled-name='sn_move_axis' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_move_axis'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_flip' mangled-name='sn_flip' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_flip'>
      <parameter type-id='48a9eea5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_expand' mangled-name='sn_expand' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_expand'>
      <parameter type-id='48a9eea5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_diagonal' mangled-name='sn_diagonal' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_diagonal'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_unfold' mangled-name='sn_unfold' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_unfold'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='frequencies.c' language='LANG_C11'>
    <class-decl name='sn_mel_options' size-in-bits='448' is-struct='yes' naming-typedef-id='d95f2a81' visibility='default' id='580201f0'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='low' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='high' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='slaney' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='136'>
        <var-decl name='equal_area' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_mel_options' type-id='580201f0' id='d95f2a81'/>
    <qualified-type-def type-id='d95f2a81' const='yes' id='49c84351'/>
    <pointer-type-def type-id='49c84351' size-in-bits='64' id='a1423aa1'/>
    <function-decl name='sn_fftfreq' mangled-name='sn_fftfreq' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_fftfreq'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_rfftfreq' mangled-name='sn_rfftfreq' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_rfftfreq'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_mel_filters' mangled-name='sn_mel_filters' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_mel_filters'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='541fe5d2'/>
      <parameter type-id='a1423aa1'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='resample.c' language='LANG_C11'>
    <class-decl name='sn_resample_options' size-in-bits='384' is-struct='yes' naming-typedef-id='d775f858' visibility='default' id='35b5fbff'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='zero_crossings' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rolloff' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_resample_options' type-id='35b5fbff' id='d775f858'/>
    <qualified-type-def type-id='d775f858' const='yes' id='2913b228'/>
    <pointer-type-def type-id='2913b228' size-in-bits='64' id='ac013926'/>
    <function-decl name='sn_resample' mangled-name='sn_resample' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_resample'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='ac013926'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='stft.c' language='LANG_C11'>
    <enum-decl name='sn_stft_edges' naming-typedef-id='666595fa' id='50c98cf6'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_EDGES_REFLECT' value='0'/>
      <enumerator name='SN_EDGES_ZEROS' value='1'/>
      <enumerator name='SN_EDGES_NONE' value='2'/>
    </enum-decl>
    <class-decl name='sn_stft_options' size-in-bits='448' is-struct='yes' naming-typedef-id='9fc9c426' visibility='default' id='fc16ea89'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='hop' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='edges' type-id='666595fa' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='normalized' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='168'>
        <var-decl name='two_sided' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_stft_edges' type-id='50c98cf6' id='666595fa'/>
    <typedef-decl name='sn_stft_options' type-id='fc16ea89' id='9fc9c426'/>
    <qualified-type-def type-id='9fc9c426' const='yes' id='ac3078b6'/>
    <pointer-type-def type-id='ac3078b6' size-in-bits='64' id='ac4ddd94'/>
    <function-decl name='sn_stft' mangled-name='sn_stft' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_stft'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='ac4ddd94'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_istft' mangled-name='sn_istft' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_istft'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='9da381c4'/>
      <parameter type-id='ac4ddd94'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='transforms.c' language='LANG_C11'>
    <enum-decl name='sn_fft_norm' naming-typedef-id='67bdb9f9' id='c914f94d'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_FFT_BACKWARD' value='0'/>
      <enumerator name='SN_FFT_ORTHO' value='1'/>
      <enumerator name='SN_FFT_FORWARD' value='2'/>
    </enum-decl>
    <typedef-decl name='sn_fft_norm' type-id='c914f94d' id='67bdb9f9'/>
    <function-decl name='sn_fft' mangled-name='sn_fft' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_fft'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='67bdb9f9'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_fftn' mangled-name='sn_fftn' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_fftn'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='67bdb9f9'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_ifft' mangled-name='sn_ifft' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_ifft'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='67bdb9f9'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_ifftn' mangled-name='sn_ifftn' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_ifftn'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='67bdb9f9'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_rfft' mangled-name='sn_rfft' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_rfft'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='67bdb9f9'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_rfftn' mangled-name='sn_rfftn' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_rfftn'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='67bdb9f9'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_irfft' mangled-name='sn_irfft' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_irfft'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='67bdb9f9'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_irfftn' mangled-name='sn_irfftn' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_irfftn'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='67bdb9f9'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_fftshift' mangled-name='sn_fftshift' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_fftshift'>
      <parameter type-id='48a9eea5'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_ifftshift' mangled-name='sn_ifftshift' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_ifftshift'>
      <parameter type-id='48a9eea5'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='windows.c' language='LANG_C11'>
    <function-decl name='sn_hann_window' mangled-name='sn_hann_window' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_hann_window'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_hamming_window' mangled-name='sn_hamming_window' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_hamming_window'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_blackman_window' mangled-name='sn_blackman_window' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_blackman_window'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_bartlett_window' mangled-name='sn_bartlett_window' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_bartlett_window'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_kaiser_window' mangled-name='sn_kaiser_window' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_kaiser_window'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='c894953d'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='541fe5d2'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='augment.c' language='LANG_C11'>
    <class-decl name='sn_color_jitter_options' size-in-bits='448' is-struct='yes' naming-typedef-id='04accd89' visibility='default' id='e88faf2e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='brightness' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='contrast' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='saturation' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_color_jitter_options' type-id='e88faf2e' id='04accd89'/>
    <qualified-type-def type-id='04accd89' const='yes' id='7757ca99'/>
    <pointer-type-def type-id='7757ca99' size-in-bits='64' id='923417c9'/>
    <function-decl name='sn_random_crop' mangled-name='sn_random_crop' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_random_crop'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_random_flip' mangled-name='sn_random_flip' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_random_flip'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_color_jitter' mangled-name='sn_color_jitter' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_color_jitter'>
      <parameter type-id='923417c9'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_mixup' mangled-name='sn_mixup' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_mixup'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='grid.c' language='LANG_C11'>
    <enum-decl name='sn_outside' naming-typedef-id='3633b9a5' id='ade31ec1'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_OUTSIDE_ZEROS' value='0'/>
      <enumerator name='SN_OUTSIDE_BORDER' value='1'/>
      <enumerator name='SN_OUTSIDE_REFLECTION' value='2'/>
    </enum-decl>
    <enum-decl name='sn_sample_mode' naming-typedef-id='8d58ca82' id='4d7035f6'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_SAMPLE_LINEAR' value='0'/>
      <enumerator name='SN_SAMPLE_NEAREST' value='1'/>
      <enumerator name='SN_SAMPLE_CUBIC' value='2'/>
    </enum-decl>
    <class-decl name='sn_grid_sample_options' size-in-bits='384' is-struct='yes' naming-typedef-id='19ed5be8' visibility='default' id='949059e1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='mode' type-id='8d58ca82' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='outside' type-id='3633b9a5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='align_corners' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_grid_sample_options' type-id='949059e1' id='19ed5be8'/>
    <typedef-decl name='sn_outside' type-id='ade31ec1' id='3633b9a5'/>
    <typedef-decl name='sn_sample_mode' type-id='4d7035f6' id='8d58ca82'/>
    <qualified-type-def type-id='19ed5be8' const='yes' id='ceab9738'/>
    <pointer-type-def type-id='ceab9738' size-in-bits='64' id='6a1ed156'/>
    <function-decl name='sn_grid_sample' mangled-name='sn_grid_sample' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_grid_sample'>
      <parameter type-id='6a1ed156'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_affine_grid' mangled-name='sn_affine_grid' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_affine_grid'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='nms.c' language='LANG_C11'>
    <function-decl name='sn_nms' mangled-name='sn_nms' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_nms'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_batched_nms' mangled-name='sn_batched_nms' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_batched_nms'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='patches.c' language='LANG_C11'>
    <class-decl name='sn_patch_options' size-in-bits='1984' is-struct='yes' naming-typedef-id='a179ec65' visibility='default' id='a4f0c208'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='stride' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='padding' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1152'>
        <var-decl name='dilation' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1728'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_patch_options' type-id='a4f0c208' id='a179ec65'/>
    <qualified-type-def type-id='a179ec65' const='yes' id='cb23fd75'/>
    <pointer-type-def type-id='cb23fd75' size-in-bits='64' id='28a7dc8d'/>
    <function-decl name='sn_im2col' mangled-name='sn_im2col' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_im2col'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='28a7dc8d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_col2im' mangled-name='sn_col2im' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_col2im'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='28a7dc8d'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='roi_align.c' language='LANG_C11'>
    <class-decl name='sn_roi_align_options' size-in-bits='448' is-struct='yes' naming-typedef-id='7a4f8aa3' visibility='default' id='ec523e1a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='scale' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='samples' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='aligned' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_roi_align_options' type-id='ec523e1a' id='7a4f8aa3'/>
    <qualified-type-def type-id='7a4f8aa3' const='yes' id='e11d3a33'/>
    <pointer-type-def type-id='e11d3a33' size-in-bits='64' id='7a02755b'/>
    <function-decl name='sn_roi_align' mangled-name='sn_roi_align' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_roi_align'>
      <parameter type-id='48a9eea5'/>
      <parameter type-id='7a02755b'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='shuffle.c' language='LANG_C11'>
    <function-decl name='sn_pixel_shuffle' mangled-name='sn_pixel_shuffle' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_pixel_shuffle'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_pixel_unshuffle' mangled-name='sn_pixel_unshuffle' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_pixel_unshuffle'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='algorithms.c' language='LANG_C11'>
    <class-decl name='sn_adadelta_options' size-in-bits='384' is-struct='yes' naming-typedef-id='11ba8fc9' visibility='default' id='c8d5b296'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='rho' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='epsilon' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_adagrad_options' size-in-bits='448' is-struct='yes' naming-typedef-id='1a401de3' visibility='default' id='aedfe292'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='learning_rate_decay' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='initial_sum' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='epsilon' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_adam_options' size-in-bits='512' is-struct='yes' naming-typedef-id='9e4da3a8' visibility='default' id='e767ffcf'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='beta1' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='beta2' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='epsilon' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='amsgrad' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_lion_options' size-in-bits='384' is-struct='yes' naming-typedef-id='f84e0509' visibility='default' id='4f973642'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='beta1' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='beta2' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_muon_options' size-in-bits='448' is-struct='yes' naming-typedef-id='e5c10fe4' visibility='default' id='8cd0f3ff'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='momentum' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='epsilon' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='iterations' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='no_nesterov' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='168'>
        <var-decl name='match_adamw' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='176'>
        <var-decl name='full_precision' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_rmsprop_options' size-in-bits='512' is-struct='yes' naming-typedef-id='e1647e50' visibility='default' id='007ebf45'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='alpha' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='epsilon' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='momentum' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='centered' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_sgd_options' size-in-bits='448' is-struct='yes' naming-typedef-id='68e1b555' visibility='default' id='2ea160d8'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='momentum' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='dampening' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='nesterov' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_adadelta_options' type-id='c8d5b296' id='11ba8fc9'/>
    <typedef-decl name='sn_adagrad_options' type-id='aedfe292' id='1a401de3'/>
    <typedef-decl name='sn_adam_options' type-id='e767ffcf' id='9e4da3a8'/>
    <typedef-decl name='sn_lion_options' type-id='4f973642' id='f84e0509'/>
    <typedef-decl name='sn_muon_options' type-id='8cd0f3ff' id='e5c10fe4'/>
    <typedef-decl name='sn_rmsprop_options' type-id='007ebf45' id='e1647e50'/>
    <typedef-decl name='sn_sgd_options' type-id='2ea160d8' id='68e1b555'/>
    <qualified-type-def type-id='11ba8fc9' const='yes' id='9c72ee99'/>
    <pointer-type-def type-id='9c72ee99' size-in-bits='64' id='fbedc3c9'/>
    <qualified-type-def type-id='1a401de3' const='yes' id='92fe7c53'/>
    <pointer-type-def type-id='92fe7c53' size-in-bits='64' id='df9df27b'/>
    <qualified-type-def type-id='9e4da3a8' const='yes' id='1de5bf58'/>
    <pointer-type-def type-id='1de5bf58' size-in-bits='64' id='82ac6076'/>
    <qualified-type-def type-id='f84e0509' const='yes' id='f205e279'/>
    <pointer-type-def type-id='f205e279' size-in-bits='64' id='524348a9'/>
    <qualified-type-def type-id='e5c10fe4' const='yes' id='870faa74'/>
    <pointer-type-def type-id='870faa74' size-in-bits='64' id='fba931fa'/>
    <qualified-type-def type-id='e1647e50' const='yes' id='70933500'/>
    <pointer-type-def type-id='70933500' size-in-bits='64' id='61bcb11e'/>
    <qualified-type-def type-id='68e1b555' const='yes' id='cd4b5185'/>
    <pointer-type-def type-id='cd4b5185' size-in-bits='64' id='dc91967d'/>
    <function-decl name='sn_sgd' mangled-name='sn_sgd' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_sgd'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='dc91967d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_adam' mangled-name='sn_adam' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_adam'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='82ac6076'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_adamw' mangled-name='sn_adamw' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_adamw'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='82ac6076'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_radam' mangled-name='sn_radam' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_radam'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='82ac6076'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_sparse_adam' mangled-name='sn_sparse_adam' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_sparse_adam'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='82ac6076'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_rmsprop' mangled-name='sn_rmsprop' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_rmsprop'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='61bcb11e'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_adagrad' mangled-name='sn_adagrad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_adagrad'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='df9df27b'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_adadelta' mangled-name='sn_adadelta' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_adadelta'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='fbedc3c9'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_lion' mangled-name='sn_lion' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_lion'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='524348a9'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_muon' mangled-name='sn_muon' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_muon'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='fba931fa'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='clip.c' language='LANG_C11'>
    <function-decl name='sn_clip_grad_norm' mangled-name='sn_clip_grad_norm' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_clip_grad_norm'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_clip_grad_value' mangled-name='sn_clip_grad_value' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_clip_grad_value'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='ema.c' language='LANG_C11'>
    <function-decl name='sn_ema_new' mangled-name='sn_ema_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_ema_new'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_ema_release' mangled-name='sn_ema_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_ema_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_ema_update' mangled-name='sn_ema_update' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_ema_update'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_ema_swap' mangled-name='sn_ema_swap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_ema_swap'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_ema_state_dict' mangled-name='sn_ema_state_dict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_ema_state_dict'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_ema_load_state_dict' mangled-name='sn_ema_load_state_dict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_ema_load_state_dict'>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='lbfgs.c' language='LANG_C11'>
    <class-decl name='sn_lbfgs_options' size-in-bits='640' is-struct='yes' naming-typedef-id='d779e791' visibility='default' id='1027c798'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='max_iterations' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='max_evaluations' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='history' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='gradient_tolerance' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='change_tolerance' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='line_search' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_lbfgs_options' type-id='1027c798' id='d779e791'/>
    <typedef-decl name='sn_loss_function' type-id='c5c76c9c' id='5c0c8462'/>
    <qualified-type-def type-id='d779e791' const='yes' id='1b943dc1'/>
    <pointer-type-def type-id='1b943dc1' size-in-bits='64' id='555d78f1'/>
    <pointer-type-def type-id='5c0c8462' size-in-bits='64' id='388b2153'/>
    <function-decl name='sn_lbfgs_new' mangled-name='sn_lbfgs_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_lbfgs_new'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='555d78f1'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_lbfgs_release' mangled-name='sn_lbfgs_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_lbfgs_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_lbfgs_step' mangled-name='sn_lbfgs_step' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_lbfgs_step'>
      <parameter type-id='388b2153'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='7408d286'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_lbfgs_state_dict' mangled-name='sn_lbfgs_state_dict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_lbfgs_state_dict'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_lbfgs_load_state_dict' mangled-name='sn_lbfgs_load_state_dict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_lbfgs_load_state_dict'>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='optimizer.c' language='LANG_C11'>
    <function-decl name='sn_optimizer_release' mangled-name='sn_optimizer_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_optimizer_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_optimizer_step_count' mangled-name='sn_optimizer_step_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_optimizer_step_count'>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='sn_optimizer_add_group' mangled-name='sn_optimizer_add_group' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_optimizer_add_group'>
      <parameter type-id='db95e0da'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_optimizer_learning_rate' mangled-name='sn_optimizer_learning_rate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_optimizer_learning_rate'>
      <parameter type-id='b59d7dce'/>
      <return type-id='a0eb0f08'/>
    </function-decl>
    <function-decl name='sn_optimizer_set_learning_rate' mangled-name='sn_optimizer_set_learning_rate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_optimizer_set_learning_rate'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_optimizer_set_schedule' mangled-name='sn_optimizer_set_schedule' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_optimizer_set_schedule'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_optimizer_set_lookahead' mangled-name='sn_optimizer_set_lookahead' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_optimizer_set_lookahead'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='parallel.c' language='LANG_C11'>
    <class-decl name='sn_distribute_options' size-in-bits='320' is-struct='yes' naming-typedef-id='287b675c' visibility='default' id='ad695dcb'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='shard_state' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_distribute_options' type-id='ad695dcb' id='287b675c'/>
    <qualified-type-def type-id='287b675c' const='yes' id='d7dda9ac'/>
    <pointer-type-def type-id='d7dda9ac' size-in-bits='64' id='57f1ddf2'/>
    <function-decl name='sn_optimizer_distribute' mangled-name='sn_optimizer_distribute' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_optimizer_distribute'>
      <parameter type-id='57f1ddf2'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_average_gradients' mangled-name='sn_average_gradients' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_average_gradients'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='plateau.c' language='LANG_C11'>
    <class-decl name='sn_plateau_options' size-in-bits='576' is-struct='yes' naming-typedef-id='6b6b5761' visibility='default' id='728bfc70'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='maximize' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8'>
        <var-decl name='absolute_threshold' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='threshold' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='factor' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='least_rate' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='cooldown' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_plateau_options' type-id='728bfc70' id='6b6b5761'/>
    <qualified-type-def type-id='6b6b5761' const='yes' id='d891bc91'/>
    <pointer-type-def type-id='d891bc91' size-in-bits='64' id='a86c1a61'/>
    <function-decl name='sn_plateau_new' mangled-name='sn_plateau_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_plateau_new'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='a86c1a61'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_plateau_release' mangled-name='sn_plateau_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_plateau_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_plateau_step' mangled-name='sn_plateau_step' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_plateau_step'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_plateau_state_dict' mangled-name='sn_plateau_state_dict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_plateau_state_dict'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_plateau_load_state_dict' mangled-name='sn_plateau_load_state_dict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_plateau_load_state_dict'>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='scaler.c' language='LANG_C11'>
    <class-decl name='sn_scaler_options' size-in-bits='512' is-struct='yes' naming-typedef-id='fb9b8fd7' visibility='default' id='e4fc2e58'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='initial_scale' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='growth_factor' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='backoff_factor' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='growth_interval' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_scaler_options' type-id='e4fc2e58' id='fb9b8fd7'/>
    <qualified-type-def type-id='fb9b8fd7' const='yes' id='be171b07'/>
    <pointer-type-def type-id='be171b07' size-in-bits='64' id='6b5fc7d7'/>
    <function-decl name='sn_scaler_new' mangled-name='sn_scaler_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scaler_new'>
      <parameter type-id='6b5fc7d7'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_scaler_release' mangled-name='sn_scaler_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scaler_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_scaler_value' mangled-name='sn_scaler_value' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scaler_value'>
      <return type-id='a0eb0f08'/>
    </function-decl>
    <function-decl name='sn_scaler_scale' mangled-name='sn_scaler_scale' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scaler_scale'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_scaler_unscale' mangled-name='sn_scaler_unscale' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scaler_unscale'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_scaler_step' mangled-name='sn_scaler_step' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scaler_step'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_scaler_update' mangled-name='sn_scaler_update' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scaler_update'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_scaler_state_dict' mangled-name='sn_scaler_state_dict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scaler_state_dict'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_scaler_load_state_dict' mangled-name='sn_scaler_load_state_dict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scaler_load_state_dict'>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='schedule.c' language='LANG_C11'>
    <class-decl name='sn_one_cycle_options' size-in-bits='640' is-struct='yes' naming-typedef-id='0dac3c5e' visibility='default' id='ace82cfb'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='rise_fraction' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='start_divisor' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='end_divisor' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='low_momentum' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='high_momentum' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='linear' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='328'>
        <var-decl name='keep_momentum' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_one_cycle_options' type-id='ace82cfb' id='0dac3c5e'/>
    <qualified-type-def type-id='0dac3c5e' const='yes' id='5cfd202e'/>
    <pointer-type-def type-id='5cfd202e' size-in-bits='64' id='6679664c'/>
    <pointer-type-def type-id='e5e5dc16' size-in-bits='64' id='c6972358'/>
    <function-decl name='sn_schedule_factor' mangled-name='sn_schedule_factor' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_schedule_factor'>
      <parameter type-id='9da381c4'/>
      <return type-id='a0eb0f08'/>
    </function-decl>
    <function-decl name='sn_schedule_release' mangled-name='sn_schedule_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_schedule_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_schedule_constant' mangled-name='sn_schedule_constant' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_schedule_constant'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_schedule_step' mangled-name='sn_schedule_step' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_schedule_step'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_schedule_exponential' mangled-name='sn_schedule_exponential' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_schedule_exponential'>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_schedule_linear' mangled-name='sn_schedule_linear' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_schedule_linear'>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='a0eb0f08'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_schedule_cosine' mangled-name='sn_schedule_cosine' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_schedule_cosine'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='a0eb0f08'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_schedule_one_cycle' mangled-name='sn_schedule_one_cycle' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_schedule_one_cycle'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='6679664c'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_schedule_custom' mangled-name='sn_schedule_custom' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_schedule_custom'>
      <parameter type-id='c6972358'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_schedule_warmup' mangled-name='sn_schedule_warmup' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_schedule_warmup'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_schedule_sequence' mangled-name='sn_schedule_sequence' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_schedule_sequence'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_schedule_chain' mangled-name='sn_schedule_chain' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_schedule_chain'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_schedule_every' mangled-name='sn_schedule_every' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_schedule_every'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='e5e5dc16'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='a0eb0f08'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='state.c' language='LANG_C11'>
    <function-decl name='sn_optimizer_state_dict' mangled-name='sn_optimizer_state_dict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_optimizer_state_dict'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_optimizer_load_state_dict' mangled-name='sn_optimizer_load_state_dict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_optimizer_load_state_dict'>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='step.c' language='LANG_C11'>
    <function-decl name='sn_optimizer_step' mangled-name='sn_optimizer_step' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_optimizer_step'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_optimizer_zero_grad' mangled-name='sn_optimizer_zero_grad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_optimizer_zero_grad'>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='event.c' language='LANG_C11'>
    <function-decl name='sn_stream_record' mangled-name='sn_stream_record' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_stream_record'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_stream_wait_event' mangled-name='sn_stream_wait_event' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_stream_wait_event'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_event_ready' mangled-name='sn_event_ready' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_event_ready'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_event_wait' mangled-name='sn_event_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_event_wait'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_event_seconds' mangled-name='sn_event_seconds' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_event_seconds'>
      <parameter type-id='7408d286'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_event_release' mangled-name='sn_event_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_event_release'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='open.c' language='LANG_C11'>
    <enum-decl name='sn_device_option' naming-typedef-id='de294500' id='87dba26c'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_OPTION_TF32_MATMUL' value='0'/>
      <enumerator name='SN_OPTION_TF32_CONV' value='1'/>
      <enumerator name='SN_OPTION_DETERMINISTIC' value='2'/>
    </enum-decl>
    <class-decl name='sn_counters' size-in-bits='1536' is-struct='yes' naming-typedef-id='b4bfd713' visibility='default' id='eff27ecc'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='plans_built' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='plans_run' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='kernels_run' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='kernels_compiled' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='kernels_loaded' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='library_setups' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='graph_captures' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='graph_launches' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='allocations' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='bytes_copied' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='bytes_in_use' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='bytes_cached' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='peak_bytes' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='bytes_kept' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='896'>
        <var-decl name='structures_built' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='960'>
        <var-decl name='reserved' type-id='81ce959f' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_counters' type-id='eff27ecc' id='b4bfd713'/>
    <typedef-decl name='sn_device_option' type-id='87dba26c' id='de294500'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='576' id='81ce959f'>
      <subrange length='9' type-id='f0981eeb' id='12e4273c'/>
    </array-type-def>
    <pointer-type-def type-id='b4bfd713' size-in-bits='64' id='be5a7bba'/>
    <function-decl name='sn_backend_name' mangled-name='sn_backend_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_backend_name'>
      <parameter type-id='b59d7dce'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='sn_device_open' mangled-name='sn_device_open' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_device_open'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_device_close' mangled-name='sn_device_close' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_device_close'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_device_name' mangled-name='sn_device_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_device_name'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='sn_device_description' mangled-name='sn_device_description' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_device_description'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='sn_device_queues_work' mangled-name='sn_device_queues_work' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_device_queues_work'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_device_has_dtype' mangled-name='sn_device_has_dtype' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_device_has_dtype'>
      <parameter type-id='541fe5d2'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_synchronize' mangled-name='sn_synchronize' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_synchronize'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_device_set_option' mangled-name='sn_device_set_option' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_device_set_option'>
      <parameter type-id='de294500'/>
      <parameter type-id='c894953d'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_device_counters' mangled-name='sn_device_counters' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_device_counters'>
      <parameter type-id='be5a7bba'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_device_trim' mangled-name='sn_device_trim' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_device_trim'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_device_set_memory_limit' mangled-name='sn_device_set_memory_limit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_device_set_memory_limit'>
      <parameter type-id='9c313c2d'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_device_set_wired_limit' mangled-name='sn_device_set_wired_limit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_device_set_wired_limit'>
      <parameter type-id='9c313c2d'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='plugin.c' language='LANG_C11'>
    <function-decl name='sn_plugin_symbol' mangled-name='sn_plugin_symbol' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_plugin_symbol'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='eaa32e2f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='scopes.c' language='LANG_C11'>
    <function-decl name='sn_scope_begin' mangled-name='sn_scope_begin' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scope_begin'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_scope_return' mangled-name='sn_scope_return' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scope_return'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_scope_end' mangled-name='sn_scope_end' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scope_end'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_scope_swap' mangled-name='sn_scope_swap' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scope_swap'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_keep' mangled-name='sn_keep' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_keep'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_release' mangled-name='sn_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_scope_set_grad' mangled-name='sn_scope_set_grad' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scope_set_grad'>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_scope_set_autocast' mangled-name='sn_scope_set_autocast' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scope_set_autocast'>
      <parameter type-id='541fe5d2'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_scope_set_stream' mangled-name='sn_scope_set_stream' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scope_set_stream'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_scope_set_eager' mangled-name='sn_scope_set_eager' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scope_set_eager'>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_scope_set_detect_nan' mangled-name='sn_scope_set_detect_nan' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_scope_set_detect_nan'>
      <parameter type-id='c894953d'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_grad_enabled' mangled-name='sn_grad_enabled' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_grad_enabled'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_autocast_dtype' mangled-name='sn_autocast_dtype' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_autocast_dtype'>
      <return type-id='541fe5d2'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='stream.c' language='LANG_C11'>
    <function-decl name='sn_stream_new' mangled-name='sn_stream_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_stream_new'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_stream_default' mangled-name='sn_stream_default' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_stream_default'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_stream_adopt' mangled-name='sn_stream_adopt' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_stream_adopt'>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_stream_release' mangled-name='sn_stream_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_stream_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_stream_device' mangled-name='sn_stream_device' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_stream_device'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_stream_native' mangled-name='sn_stream_native' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_stream_native'>
      <return type-id='eaa32e2f'/>
    </function-decl>
    <function-decl name='sn_stream_wait' mangled-name='sn_stream_wait' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_stream_wait'>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='types.c' language='LANG_C11'>
    <function-decl name='sn_dtype_size' mangled-name='sn_dtype_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dtype_size'>
      <parameter type-id='541fe5d2'/>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='sn_dtype_name' mangled-name='sn_dtype_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dtype_name'>
      <parameter type-id='541fe5d2'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='sn_dtype_is_float' mangled-name='sn_dtype_is_float' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dtype_is_float'>
      <parameter type-id='541fe5d2'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_dtype_is_integer' mangled-name='sn_dtype_is_integer' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dtype_is_integer'>
      <parameter type-id='541fe5d2'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_dtype_is_complex' mangled-name='sn_dtype_is_complex' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_dtype_is_complex'>
      <parameter type-id='541fe5d2'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_last_error' mangled-name='sn_last_error' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_last_error'>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='sn_last_status' mangled-name='sn_last_status' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_last_status'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_fail' mangled-name='sn_fail' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_fail'>
      <parameter type-id='c9fe421c'/>
      <parameter type-id='80f4b756'/>
      <parameter is-variadic='yes'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='version.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <function-decl name='sn_version' mangled-name='sn_version' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_version'>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
