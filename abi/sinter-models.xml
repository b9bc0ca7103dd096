<abi-corpus version='2.1' architecture='elf-amd-x86_64' soname='libsinter-models.so.0'>
  <elf-function-symbols>
    <elf-symbol name='sn_adapter_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_adapter_save' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_chat_encode' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_chat_render' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_chat_template_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_chat_template_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_chat_template_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_classifier_class_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_classifier_class_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_classifier_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_classifier_load_image' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_classifier_network' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_classifier_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_classify_texts' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_embed_texts' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_engine_get_stats' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_engine_is_busy' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_engine_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_engine_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_engine_step' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_engine_submit' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_generate' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_generate_defaults' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_language_model_info_of' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_language_model_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_language_model_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_language_model_save' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_model_cache_folder' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_model_folder' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_predict_images' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_predict_rows' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_predictor_info_of' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_predictor_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_predictor_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_request_cancel' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_request_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_resnet' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_session_cancel' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_session_feed' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_session_fork' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_session_length' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_session_logits' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_session_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_session_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_session_sample' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_session_set_logits' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_session_tokens' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_session_truncate' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_speech_features' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_speech_model_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_text_encoder_class_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_text_encoder_info_of' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_text_encoder_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_text_encoder_save' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_token_batch_free' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tokenizer_bytes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tokenizer_decode' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tokenizer_encode' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tokenizer_encode_batch' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tokenizer_id' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tokenizer_is_special' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tokenizer_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tokenizer_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tokenizer_size' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_transcribe' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_utf8_whole_size' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='load.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <class-decl name='sn_chat_template_options' size-in-bits='512' is-struct='yes' naming-typedef-id='6b3b5a8e' visibility='default' id='17b32983'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='source' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='81cc5708' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='sn_chat_template_options' type-id='17b32983' id='6b3b5a8e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='384' id='81cc5708'>
      <subrange length='6' type-id='f0981eeb' id='52fa524b'/>
    </array-type-def>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='6b3b5a8e' const='yes' id='e87d12fe'/>
    <pointer-type-def type-id='e87d12fe' size-in-bits='64' id='d0e4a3bc'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='sn_chat_template_load' mangled-name='sn_chat_template_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_chat_template_load'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='d0e4a3bc'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='template.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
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
    <type-decl name='int' size-in-bits='32' id='95e97e5e'/>
    <class-decl name='sn_chat_message' size-in-bits='192' is-struct='yes' naming-typedef-id='afbe4f80' visibility='default' id='ef9cfa1f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='role' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='content' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='fields' type-id='80f4b756' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_chat_options' size-in-bits='512' is-struct='yes' naming-typedef-id='e9df5a51' visibility='default' id='3827bff6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='variables' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='no_generation_prompt' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='81cc5708' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='sn_chat_message' type-id='ef9cfa1f' id='afbe4f80'/>
    <typedef-decl name='sn_chat_options' type-id='3827bff6' id='e9df5a51'/>
    <typedef-decl name='sn_status' type-id='b0d2f2b0' id='c9fe421c'/>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <pointer-type-def type-id='26a90f95' size-in-bits='64' id='9b23c9ad'/>
    <qualified-type-def type-id='afbe4f80' const='yes' id='aa6fc5f0'/>
    <pointer-type-def type-id='aa6fc5f0' size-in-bits='64' id='27f4762e'/>
    <qualified-type-def type-id='e9df5a51' const='yes' id='b98b71a1'/>
    <pointer-type-def type-id='b98b71a1' size-in-bits='64' id='a183bdd1'/>
    <pointer-type-def type-id='3ff5601b' size-in-bits='64' id='4aafb922'/>
    <pointer-type-def type-id='4aafb922' size-in-bits='64' id='9aa04798'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <function-decl name='sn_chat_template_new' mangled-name='sn_chat_template_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_chat_template_new'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_chat_template_release' mangled-name='sn_chat_template_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_chat_template_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_chat_encode' mangled-name='sn_chat_encode' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_chat_encode'>
      <parameter type-id='27f4762e'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a183bdd1'/>
      <parameter type-id='9aa04798'/>
      <parameter type-id='78c01427'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_chat_render' mangled-name='sn_chat_render' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_chat_render'>
      <parameter type-id='27f4762e'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='a183bdd1'/>
      <parameter type-id='9b23c9ad'/>
      <parameter type-id='78c01427'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='hub.c' language='LANG_C11'>
    <function-decl name='sn_model_cache_folder' mangled-name='sn_model_cache_folder' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_model_cache_folder'>
      <parameter type-id='80f4b756'/>
      <return type-id='26a90f95'/>
    </function-decl>
    <function-decl name='sn_model_folder' mangled-name='sn_model_folder' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_model_folder'>
      <parameter type-id='80f4b756'/>
      <return type-id='26a90f95'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='adapter.c' language='LANG_C11'>
    <function-decl name='sn_adapter_save' mangled-name='sn_adapter_save' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_adapter_save'>
      <parameter type-id='80f4b756'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_adapter_load' mangled-name='sn_adapter_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_adapter_load'>
      <parameter type-id='80f4b756'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='defaults.c' language='LANG_C11'>
    <type-decl name='double' size-in-bits='64' id='a0eb0f08'/>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='sn_generate_options' size-in-bits='1088' is-struct='yes' naming-typedef-id='a6d4c130' visibility='default' id='99f9045f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='repetition_penalty' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='temperature' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='top_k' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='top_p' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='beams' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='ignore_end' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='on_token' type-id='8aceb089' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='min_p' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='reserved' type-id='c5c8f07d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='sn_generate_options' type-id='99f9045f' id='a6d4c130'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='448' id='c5c8f07d'>
      <subrange length='7' type-id='f0981eeb' id='16fc326e'/>
    </array-type-def>
    <pointer-type-def type-id='98b0684d' size-in-bits='64' id='8aceb089'/>
    <pointer-type-def type-id='a6d4c130' size-in-bits='64' id='094c7737'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <function-decl name='sn_generate_defaults' mangled-name='sn_generate_defaults' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_generate_defaults'>
      <parameter type-id='094c7737'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-type size-in-bits='64' id='98b0684d'>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c894953d'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='engine.c' language='LANG_C11'>
    <enum-decl name='sn_finish' naming-typedef-id='e6b9fcfd' id='578073f9'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_FINISH_NONE' value='0'/>
      <enumerator name='SN_FINISH_END' value='1'/>
      <enumerator name='SN_FINISH_STOP' value='2'/>
      <enumerator name='SN_FINISH_LENGTH' value='3'/>
      <enumerator name='SN_FINISH_CANCELLED' value='4'/>
      <enumerator name='SN_FINISH_FAILED' value='5'/>
    </enum-decl>
    <type-decl name='float' size-in-bits='32' id='a6c45d85'/>
    <class-decl name='sn_engine_options' size-in-bits='640' is-struct='yes' naming-typedef-id='0b0c4055' visibility='default' id='2925c6b6'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='cache_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='max_batch' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='prompt_chunk' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='reserved' type-id='81cc5708' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_engine_stats' size-in-bits='960' is-struct='yes' naming-typedef-id='980a117c' visibility='default' id='7b74ec4b'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='waiting' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='running' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='cache_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='used_bytes' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='max_length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='steps' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='tokens_computed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='tokens_reused' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='preemptions' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='reserved' type-id='81cc5708' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_request_event' size-in-bits='960' is-struct='yes' naming-typedef-id='e9c840a8' visibility='default' id='153291a1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='token' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='text' type-id='7f9e38d9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='log_probability' type-id='a6c45d85' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='top' type-id='e75578f9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='top_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='prompt_tokens' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='reused_tokens' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='new_tokens' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='finish' type-id='e6b9fcfd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='608'>
        <var-decl name='status' type-id='c9fe421c' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='error' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_request_options' size-in-bits='2112' is-struct='yes' naming-typedef-id='f72d173e' visibility='default' id='02b10da7'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='sampling' type-id='81e364a3' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='max_tokens' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1280'>
        <var-decl name='stop_strings' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1344'>
        <var-decl name='stop_string_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1408'>
        <var-decl name='stop_tokens' type-id='1f526493' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1472'>
        <var-decl name='stop_token_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1536'>
        <var-decl name='ignore_end' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1544'>
        <var-decl name='special_text' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1552'>
        <var-decl name='log_probabilities' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1568'>
        <var-decl name='top_tokens' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1600'>
        <var-decl name='on_event' type-id='18d476cf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1664'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1728'>
        <var-decl name='reserved' type-id='81cc5708' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_sampling' size-in-bits='1216' is-struct='yes' naming-typedef-id='81e364a3' visibility='default' id='3be95844'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bias' type-id='e75578f9' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bias_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='allowed' type-id='1f526493' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='allowed_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='repetition_penalty' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='presence_penalty' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='frequency_penalty' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='temperature' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='top_k' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='top_p' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='min_p' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='seed' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='has_seed' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='reserved' type-id='81cc5708' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_text' size-in-bits='128' is-struct='yes' naming-typedef-id='7f9e38d9' visibility='default' id='db4dcdfa'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bytes' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='size' type-id='b59d7dce' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_token_value' size-in-bits='64' is-struct='yes' naming-typedef-id='da180d19' visibility='default' id='e8dce520'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='token' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='value' type-id='a6c45d85' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_engine_options' type-id='2925c6b6' id='0b0c4055'/>
    <typedef-decl name='sn_engine_stats' type-id='7b74ec4b' id='980a117c'/>
    <typedef-decl name='sn_finish' type-id='578073f9' id='e6b9fcfd'/>
    <typedef-decl name='sn_request_event' type-id='153291a1' id='e9c840a8'/>
    <typedef-decl name='sn_request_options' type-id='02b10da7' id='f72d173e'/>
    <typedef-decl name='sn_sampling' type-id='3be95844' id='81e364a3'/>
    <typedef-decl name='sn_text' type-id='db4dcdfa' id='7f9e38d9'/>
    <typedef-decl name='sn_token_value' type-id='e8dce520' id='da180d19'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='256' id='85c64d26'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <qualified-type-def type-id='3ff5601b' const='yes' id='922df12b'/>
    <pointer-type-def type-id='922df12b' size-in-bits='64' id='1f526493'/>
    <qualified-type-def type-id='0b0c4055' const='yes' id='149e1745'/>
    <pointer-type-def type-id='149e1745' size-in-bits='64' id='e3dee3bd'/>
    <qualified-type-def type-id='e9c840a8' const='yes' id='6cf55bb8'/>
    <pointer-type-def type-id='6cf55bb8' size-in-bits='64' id='183f26d6'/>
    <qualified-type-def type-id='f72d173e' const='yes' id='953a9d2e'/>
    <pointer-type-def type-id='953a9d2e' size-in-bits='64' id='ef452d4c'/>
    <qualified-type-def type-id='da180d19' const='yes' id='099e62e9'/>
    <pointer-type-def type-id='099e62e9' size-in-bits='64' id='e75578f9'/>
    <pointer-type-def type-id='980a117c' size-in-bits='64' id='1be9d7db'/>
    <pointer-type-def type-id='82bcd93b' size-in-bits='64' id='18d476cf'/>
    <function-decl name='sn_engine_new' mangled-name='sn_engine_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_engine_new'>
      <parameter type-id='e3dee3bd'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_engine_release' mangled-name='sn_engine_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_engine_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_engine_get_stats' mangled-name='sn_engine_get_stats' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_engine_get_stats'>
      <parameter type-id='1be9d7db'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_engine_step' mangled-name='sn_engine_step' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_engine_step'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_engine_is_busy' mangled-name='sn_engine_is_busy' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_engine_is_busy'>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_engine_submit' mangled-name='sn_engine_submit' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_engine_submit'>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='ef452d4c'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_request_cancel' mangled-name='sn_request_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_request_cancel'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_request_release' mangled-name='sn_request_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_request_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-type size-in-bits='64' id='82bcd93b'>
      <parameter type-id='183f26d6'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='48b5725f'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='session.c' language='LANG_C11'>
    <qualified-type-def type-id='81e364a3' const='yes' id='872d8793'/>
    <pointer-type-def type-id='872d8793' size-in-bits='64' id='85aca83b'/>
    <function-decl name='sn_session_new' mangled-name='sn_session_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_session_new'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_session_fork' mangled-name='sn_session_fork' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_session_fork'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_session_release' mangled-name='sn_session_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_session_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_session_feed' mangled-name='sn_session_feed' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_session_feed'>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_session_cancel' mangled-name='sn_session_cancel' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_session_cancel'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_session_truncate' mangled-name='sn_session_truncate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_session_truncate'>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_session_length' mangled-name='sn_session_length' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_session_length'>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='sn_session_tokens' mangled-name='sn_session_tokens' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_session_tokens'>
      <return type-id='1f526493'/>
    </function-decl>
    <function-decl name='sn_session_logits' mangled-name='sn_session_logits' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_session_logits'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_session_set_logits' mangled-name='sn_session_set_logits' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_session_set_logits'>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_session_sample' mangled-name='sn_session_sample' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_session_sample'>
      <parameter type-id='85aca83b'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='4aafb922'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='folder.c' language='LANG_C11'>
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
    <array-type-def dimensions='1' type-id='3ff5601b' size-in-bits='256' id='e87c8d0e'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <class-decl name='sn_language_model_info' size-in-bits='1344' is-struct='yes' naming-typedef-id='3a1bae23' visibility='default' id='d1b56096'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='model_type' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='vocabulary' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='context' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='layers' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='width' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='heads' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='key_heads' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='head_width' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='begin_token' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='544'>
        <var-decl name='end_token_count' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='end_tokens' type-id='e87c8d0e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='832'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_language_model_options' size-in-bits='768' is-struct='yes' naming-typedef-id='ebf015d3' visibility='default' id='99226948'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='dtype' type-id='541fe5d2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='bits' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='group_size' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='allow_int8' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='104'>
        <var-decl name='trainable' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='lora_rank' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='lora_alpha' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='uniform_bits' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='264'>
        <var-decl name='unfused' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='reserved' type-id='c5c8f07d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_dtype' type-id='880a9cbe' id='541fe5d2'/>
    <typedef-decl name='sn_language_model_info' type-id='d1b56096' id='3a1bae23'/>
    <typedef-decl name='sn_language_model_options' type-id='99226948' id='ebf015d3'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='512' id='c5d13f42'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <qualified-type-def type-id='3a1bae23' const='yes' id='a08cad53'/>
    <pointer-type-def type-id='a08cad53' size-in-bits='64' id='3675157b'/>
    <qualified-type-def type-id='ebf015d3' const='yes' id='7cb08dc3'/>
    <pointer-type-def type-id='7cb08dc3' size-in-bits='64' id='32ef65cb'/>
    <function-decl name='sn_language_model_load' mangled-name='sn_language_model_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_language_model_load'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='32ef65cb'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_language_model_new' mangled-name='sn_language_model_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_language_model_new'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='32ef65cb'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_language_model_info_of' mangled-name='sn_language_model_info_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_language_model_info_of'>
      <return type-id='3675157b'/>
    </function-decl>
    <function-decl name='sn_language_model_save' mangled-name='sn_language_model_save' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_language_model_save'>
      <parameter type-id='80f4b756'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='generate.c' language='LANG_C11'>
    <qualified-type-def type-id='a6d4c130' const='yes' id='a0ffcd60'/>
    <pointer-type-def type-id='a0ffcd60' size-in-bits='64' id='bcb02b7e'/>
    <function-decl name='sn_generate' mangled-name='sn_generate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_generate'>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='bcb02b7e'/>
      <parameter type-id='4aafb922'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='78c01427'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='load.c' language='LANG_C11'>
    <function-decl name='sn_predictor_load' mangled-name='sn_predictor_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_predictor_load'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='predict.c' language='LANG_C11'>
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
    <class-decl name='sn_prediction' size-in-bits='512' is-struct='yes' naming-typedef-id='90bab07f' visibility='default' id='fa711f20'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='class_name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='value' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='probability' type-id='a0eb0f08' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='probabilities' type-id='a6370261' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='line' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='filled' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reserved' type-id='c1c22e6c' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_csv_date_order' type-id='12908cf0' id='ed4b31dc'/>
    <typedef-decl name='sn_csv_header' type-id='6dd4f892' id='8b7fe27e'/>
    <typedef-decl name='sn_csv_options' type-id='0da5a0ca' id='0412c123'/>
    <typedef-decl name='sn_prediction' type-id='fa711f20' id='90bab07f'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='64' id='81bb0de7'>
      <subrange length='1' type-id='f0981eeb' id='52f813b4'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='128' id='c1c22e6c'>
      <subrange length='2' type-id='f0981eeb' id='52efc4ef'/>
    </array-type-def>
    <qualified-type-def type-id='a0eb0f08' const='yes' id='c80c3491'/>
    <pointer-type-def type-id='c80c3491' size-in-bits='64' id='a6370261'/>
    <qualified-type-def type-id='0412c123' const='yes' id='1080f9f3'/>
    <pointer-type-def type-id='1080f9f3' size-in-bits='64' id='d409509b'/>
    <pointer-type-def type-id='90bab07f' size-in-bits='64' id='c49c1026'/>
    <function-decl name='sn_predict_rows' mangled-name='sn_predict_rows' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_predict_rows'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='d409509b'/>
      <parameter type-id='78c01427'/>
      <return type-id='c49c1026'/>
    </function-decl>
    <function-decl name='sn_predict_images' mangled-name='sn_predict_images' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_predict_images'>
      <parameter type-id='13956559'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='c49c1026'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='predictor.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='512' id='e9d3a943'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <class-decl name='sn_dims' size-in-bits='576' is-struct='yes' naming-typedef-id='48a9eea5' visibility='default' id='1894e062'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='count' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='at' type-id='e9d3a943' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_predictor_info' size-in-bits='832' is-struct='yes' naming-typedef-id='3e26622b' visibility='default' id='9cd2e228'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='takes_rows' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='input_shape' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='640'>
        <var-decl name='class_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='class_names' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='768'>
        <var-decl name='steps_left' type-id='9da381c4' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_dims' type-id='1894e062' id='48a9eea5'/>
    <typedef-decl name='sn_predictor_info' type-id='9cd2e228' id='3e26622b'/>
    <qualified-type-def type-id='3e26622b' const='yes' id='0d23affb'/>
    <pointer-type-def type-id='0d23affb' size-in-bits='64' id='802dc603'/>
    <function-decl name='sn_predictor_new' mangled-name='sn_predictor_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_predictor_new'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_predictor_info_of' mangled-name='sn_predictor_info_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_predictor_info_of'>
      <return type-id='802dc603'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='features.c' language='LANG_C11'>
    <function-decl name='sn_speech_features' mangled-name='sn_speech_features' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_speech_features'>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='transcribe.c' language='LANG_C11'>
    <class-decl name='sn_transcribe_options' size-in-bits='640' is-struct='yes' naming-typedef-id='31ff8ea8' visibility='default' id='8c261cb3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='language' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='translate' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_transcribe_options' type-id='8c261cb3' id='31ff8ea8'/>
    <qualified-type-def type-id='31ff8ea8' const='yes' id='ecf8fc98'/>
    <pointer-type-def type-id='ecf8fc98' size-in-bits='64' id='bdf5cc36'/>
    <function-decl name='sn_transcribe' mangled-name='sn_transcribe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_transcribe'>
      <parameter type-id='9da381c4'/>
      <parameter type-id='bdf5cc36'/>
      <parameter type-id='9aa04798'/>
      <parameter type-id='78c01427'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='whisper.c' language='LANG_C11'>
    <function-decl name='sn_speech_model_load' mangled-name='sn_speech_model_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_speech_model_load'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='32ef65cb'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='encoder.c' language='LANG_C11'>
    <class-decl name='sn_text_encoder_info' size-in-bits='1024' is-struct='yes' naming-typedef-id='433e3117' visibility='default' id='9bfdd54e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='model_type' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='vocabulary' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='width' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='context' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='max_length' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='embedding_width' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='classes' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='classifies_tokens' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_text_encoder_info' type-id='9bfdd54e' id='433e3117'/>
    <qualified-type-def type-id='433e3117' const='yes' id='12d84da7'/>
    <pointer-type-def type-id='12d84da7' size-in-bits='64' id='378214f7'/>
    <function-decl name='sn_text_encoder_load' mangled-name='sn_text_encoder_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_text_encoder_load'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='32ef65cb'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_text_encoder_save' mangled-name='sn_text_encoder_save' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_text_encoder_save'>
      <parameter type-id='80f4b756'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_text_encoder_info_of' mangled-name='sn_text_encoder_info_of' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_text_encoder_info_of'>
      <return type-id='378214f7'/>
    </function-decl>
    <function-decl name='sn_text_encoder_class_name' mangled-name='sn_text_encoder_class_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_text_encoder_class_name'>
      <parameter type-id='9da381c4'/>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='texts.c' language='LANG_C11'>
    <qualified-type-def type-id='7f9e38d9' const='yes' id='f384b169'/>
    <pointer-type-def type-id='f384b169' size-in-bits='64' id='9ce30c79'/>
    <function-decl name='sn_embed_texts' mangled-name='sn_embed_texts' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_embed_texts'>
      <parameter type-id='9ce30c79'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_classify_texts' mangled-name='sn_classify_texts' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_classify_texts'>
      <parameter type-id='9ce30c79'/>
      <parameter type-id='9ce30c79'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='build.c' language='LANG_C11'>
    <function-decl name='sn_tokenizer_release' mangled-name='sn_tokenizer_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tokenizer_release'>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='decode.c' language='LANG_C11'>
    <class-decl name='sn_decode_options' size-in-bits='320' is-struct='yes' naming-typedef-id='3f250e69' visibility='default' id='1037cfb2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='skip_special' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='context' type-id='9c313c2d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='reserved' type-id='c5bff621' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_decode_options' type-id='1037cfb2' id='3f250e69'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='192' id='c5bff621'>
      <subrange length='3' type-id='f0981eeb' id='56f209d2'/>
    </array-type-def>
    <qualified-type-def type-id='3f250e69' const='yes' id='cba59399'/>
    <pointer-type-def type-id='cba59399' size-in-bits='64' id='48a782c9'/>
    <function-decl name='sn_tokenizer_decode' mangled-name='sn_tokenizer_decode' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tokenizer_decode'>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='48a782c9'/>
      <parameter type-id='9b23c9ad'/>
      <parameter type-id='78c01427'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='load.c' language='LANG_C11'>
    <function-decl name='sn_tokenizer_load' mangled-name='sn_tokenizer_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tokenizer_load'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='rows.c' language='LANG_C11'>
    <enum-decl name='sn_text_side' naming-typedef-id='0bca4b61' id='b8e536d5'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_SIDE_AS_FILE' value='0'/>
      <enumerator name='SN_SIDE_RIGHT' value='1'/>
      <enumerator name='SN_SIDE_LEFT' value='2'/>
    </enum-decl>
    <enum-decl name='sn_truncation' naming-typedef-id='b00c1dfd' id='e028ecb9'>
      <underlying-type type-id='9cac1fee'/>
      <enumerator name='SN_TRUNCATE_AS_FILE' value='0'/>
      <enumerator name='SN_TRUNCATE_LONGEST' value='1'/>
      <enumerator name='SN_TRUNCATE_FIRST' value='2'/>
      <enumerator name='SN_TRUNCATE_SECOND' value='3'/>
      <enumerator name='SN_TRUNCATE_NEVER' value='4'/>
    </enum-decl>
    <class-decl name='sn_encode_batch_options' size-in-bits='704' is-struct='yes' naming-typedef-id='d37f0e02' visibility='default' id='2a644291'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='no_template' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8'>
        <var-decl name='no_special' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='max_length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='truncation' type-id='b00c1dfd' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='160'>
        <var-decl name='truncation_side' type-id='0bca4b61' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='padding_side' type-id='0bca4b61' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='min_length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='multiple_of' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='pad_token' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_encode_options' size-in-bits='320' is-struct='yes' naming-typedef-id='f902fd75' visibility='default' id='7fe0c29a'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='no_template' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8'>
        <var-decl name='no_special' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_token_batch' size-in-bits='320' is-struct='yes' naming-typedef-id='883b8f20' visibility='default' id='e1d1b495'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='length' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='ids' type-id='4aafb922' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='type_ids' type-id='4aafb922' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='mask' type-id='4aafb922' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_encode_batch_options' type-id='2a644291' id='d37f0e02'/>
    <typedef-decl name='sn_encode_options' type-id='7fe0c29a' id='f902fd75'/>
    <typedef-decl name='sn_text_side' type-id='b8e536d5' id='0bca4b61'/>
    <typedef-decl name='sn_token_batch' type-id='e1d1b495' id='883b8f20'/>
    <typedef-decl name='sn_truncation' type-id='e028ecb9' id='b00c1dfd'/>
    <qualified-type-def type-id='d37f0e02' const='yes' id='d72a64f2'/>
    <pointer-type-def type-id='d72a64f2' size-in-bits='64' id='8fbcc008'/>
    <qualified-type-def type-id='f902fd75' const='yes' id='45a109a5'/>
    <pointer-type-def type-id='45a109a5' size-in-bits='64' id='2b820c1d'/>
    <pointer-type-def type-id='883b8f20' size-in-bits='64' id='1da43455'/>
    <function-decl name='sn_tokenizer_encode' mangled-name='sn_tokenizer_encode' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tokenizer_encode'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='2b820c1d'/>
      <parameter type-id='9aa04798'/>
      <parameter type-id='78c01427'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_tokenizer_encode_batch' mangled-name='sn_tokenizer_encode_batch' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tokenizer_encode_batch'>
      <parameter type-id='9ce30c79'/>
      <parameter type-id='9ce30c79'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='8fbcc008'/>
      <parameter type-id='1da43455'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_token_batch_free' mangled-name='sn_token_batch_free' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_token_batch_free'>
      <parameter type-id='1da43455'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='utf8.c' language='LANG_C11'>
    <function-decl name='sn_utf8_whole_size' mangled-name='sn_utf8_whole_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_utf8_whole_size'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='b59d7dce'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='vocabulary.c' language='LANG_C11'>
    <function-decl name='sn_tokenizer_size' mangled-name='sn_tokenizer_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tokenizer_size'>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='sn_tokenizer_id' mangled-name='sn_tokenizer_id' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tokenizer_id'>
      <parameter type-id='80f4b756'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='sn_tokenizer_bytes' mangled-name='sn_tokenizer_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tokenizer_bytes'>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='78c01427'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='sn_tokenizer_is_special' mangled-name='sn_tokenizer_is_special' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tokenizer_is_special'>
      <parameter type-id='3ff5601b'/>
      <return type-id='c894953d'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='classifier.c' language='LANG_C11'>
    <function-decl name='sn_classifier_load' mangled-name='sn_classifier_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_classifier_load'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_classifier_release' mangled-name='sn_classifier_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_classifier_release'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_classifier_network' mangled-name='sn_classifier_network' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_classifier_network'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_classifier_class_count' mangled-name='sn_classifier_class_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_classifier_class_count'>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='sn_classifier_class_name' mangled-name='sn_classifier_class_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_classifier_class_name'>
      <parameter type-id='9da381c4'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='sn_classifier_load_image' mangled-name='sn_classifier_load_image' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_classifier_load_image'>
      <parameter type-id='80f4b756'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='resnet.c' language='LANG_C11'>
    <function-decl name='sn_resnet' mangled-name='sn_resnet' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_resnet'>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
