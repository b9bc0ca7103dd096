<abi-corpus version='2.1' architecture='elf-amd-x86_64' soname='libsinter-models.so.0'>
  <elf-function-symbols>
    <elf-symbol name='sn_classifier_class_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_classifier_class_name' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_classifier_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_classifier_load_image' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_classifier_network' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_classifier_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_generate' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_language_model_describe' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_language_model_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_language_model_new' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_language_model_save' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_model_folder' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_resnet' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tokenizer_bytes' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tokenizer_decode' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tokenizer_encode' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tokenizer_is_special' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tokenizer_load' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tokenizer_release' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_tokenizer_size' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_utf8_whole_size' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='hub.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
    <pointer-type-def type-id='a84c031d' size-in-bits='64' id='26a90f95'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <function-decl name='sn_model_folder' mangled-name='sn_model_folder' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_model_folder'>
      <parameter type-id='80f4b756'/>
      <return type-id='26a90f95'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='folder.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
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
    </enum-decl>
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
    <array-type-def dimensions='1' type-id='3ff5601b' size-in-bits='256' id='e87c8d0e'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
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
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int32_t' type-id='95e97e5e' id='33f57a65'/>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='int32_t' type-id='33f57a65' id='3ff5601b'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='sn_device' type-id='94350cb7' id='676562b4'/>
    <typedef-decl name='sn_dtype' type-id='880a9cbe' id='541fe5d2'/>
    <typedef-decl name='sn_language_model_info' type-id='d1b56096' id='3a1bae23'/>
    <typedef-decl name='sn_language_model_options' type-id='99226948' id='ebf015d3'/>
    <typedef-decl name='sn_module' type-id='a2eff1c1' id='4f49530e'/>
    <typedef-decl name='sn_status' type-id='b0d2f2b0' id='c9fe421c'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='512' id='c5d13f42'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <qualified-type-def type-id='3a1bae23' const='yes' id='a08cad53'/>
    <pointer-type-def type-id='a08cad53' size-in-bits='64' id='3675157b'/>
    <qualified-type-def type-id='ebf015d3' const='yes' id='7cb08dc3'/>
    <pointer-type-def type-id='7cb08dc3' size-in-bits='64' id='32ef65cb'/>
    <qualified-type-def type-id='4f49530e' const='yes' id='5012bb5e'/>
    <pointer-type-def type-id='5012bb5e' size-in-bits='64' id='817d179c'/>
    <pointer-type-def type-id='676562b4' size-in-bits='64' id='a25e50bf'/>
    <pointer-type-def type-id='4f49530e' size-in-bits='64' id='1a4d9689'/>
    <class-decl name='sn_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='94350cb7'/>
    <class-decl name='sn_module' is-struct='yes' visibility='default' is-declaration-only='yes' id='a2eff1c1'/>
    <function-decl name='sn_language_model_load' mangled-name='sn_language_model_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_language_model_load'>
      <parameter type-id='a25e50bf'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='32ef65cb'/>
      <return type-id='1a4d9689'/>
    </function-decl>
    <function-decl name='sn_language_model_new' mangled-name='sn_language_model_new' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_language_model_new'>
      <parameter type-id='a25e50bf'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='32ef65cb'/>
      <return type-id='1a4d9689'/>
    </function-decl>
    <function-decl name='sn_language_model_describe' mangled-name='sn_language_model_describe' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_language_model_describe'>
      <parameter type-id='817d179c'/>
      <return type-id='3675157b'/>
    </function-decl>
    <function-decl name='sn_language_model_save' mangled-name='sn_language_model_save' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_language_model_save'>
      <parameter type-id='817d179c'/>
      <parameter type-id='80f4b756'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='generate.c' language='LANG_C11'>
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
      <data-member access='public' layout-offset-in-bits='256'>
        <var-decl name='generator' type-id='9dfbd0f4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='320'>
        <var-decl name='beams' type-id='9da381c4' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='ignore_end' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='448'>
        <var-decl name='on_token' type-id='d7a7c1cf' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='512'>
        <var-decl name='context' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='576'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='sn_generate_options' type-id='99f9045f' id='a6d4c130'/>
    <typedef-decl name='sn_generator' type-id='91452dde' id='12dca12f'/>
    <pointer-type-def type-id='e4de29d3' size-in-bits='64' id='d7a7c1cf'/>
    <qualified-type-def type-id='3ff5601b' const='yes' id='922df12b'/>
    <pointer-type-def type-id='922df12b' size-in-bits='64' id='1f526493'/>
    <qualified-type-def type-id='a6d4c130' const='yes' id='a0ffcd60'/>
    <pointer-type-def type-id='a0ffcd60' size-in-bits='64' id='bcb02b7e'/>
    <pointer-type-def type-id='3ff5601b' size-in-bits='64' id='4aafb922'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <pointer-type-def type-id='12dca12f' size-in-bits='64' id='9dfbd0f4'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <class-decl name='sn_generator' is-struct='yes' visibility='default' is-declaration-only='yes' id='91452dde'/>
    <class-decl name='sn_module' is-struct='yes' visibility='default' is-declaration-only='yes' id='a2eff1c2'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='sn_generate' mangled-name='sn_generate' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_generate'>
      <parameter type-id='1a4d9689'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='bcb02b7e'/>
      <parameter type-id='4aafb922'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='78c01427'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-type size-in-bits='64' id='e4de29d3'>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='c894953d'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='encode.c' language='LANG_C11'>
    <array-type-def dimensions='1' type-id='3ff5601b' size-in-bits='8192' id='fa58310d'>
      <subrange length='256' type-id='f0981eeb' id='36e5b9fa'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='b59d7dce' size-in-bits='16448' id='af9241c1'>
      <subrange length='257' type-id='f0981eeb' id='72e246d7'/>
    </array-type-def>
    <array-type-def dimensions='1' type-id='c902cad7' size-in-bits='1024' id='f1d6d690'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <class-decl name='added_token' size-in-bits='192' is-struct='yes' naming-typedef-id='3ac01448' visibility='default' id='00e704d3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='id' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='bytes' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='late' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='merge' size-in-bits='128' is-struct='yes' naming-typedef-id='d2fbaa70' visibility='default' id='a6a11b6f'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='left' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='right' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='rank' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='merged' type-id='3ff5601b' visibility='default'/>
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
    <class-decl name='sn_tokenizer' size-in-bits='26880' is-struct='yes' visibility='default' id='84ea245e'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='size' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='tokens' type-id='d3eb83c8' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='spellings' type-id='26a90f95' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='byte_ids' type-id='fa58310d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8384'>
        <var-decl name='unknown' type-id='3ff5601b' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8416'>
        <var-decl name='fuses_unknown' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8424'>
        <var-decl name='prefers_whole_words' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8448'>
        <var-decl name='word_mask' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8512'>
        <var-decl name='merge_mask' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8576'>
        <var-decl name='words' type-id='4aafb922' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8640'>
        <var-decl name='merges' type-id='02304677' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8704'>
        <var-decl name='added' type-id='670af543' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='8768'>
        <var-decl name='added_starts' type-id='af9241c1' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='25216'>
        <var-decl name='splitter_count' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='25280'>
        <var-decl name='splitters' type-id='f1d6d690' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='26304'>
        <var-decl name='before' type-id='7a5a3306' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='26592'>
        <var-decl name='after' type-id='7a5a3306' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='splitter' size-in-bits='128' is-struct='yes' naming-typedef-id='c902cad7' visibility='default' id='b60fbfae'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='pattern' type-id='eaa32e2f' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='adds_space' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='template_part' size-in-bits='288' is-struct='yes' naming-typedef-id='7a5a3306' visibility='default' id='7b1a6aa1'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='count' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='32'>
        <var-decl name='ids' type-id='e87c8d0e' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='token' size-in-bits='128' is-struct='yes' naming-typedef-id='fc3ebe09' visibility='default' id='4ddb46ba'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='bytes' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='size' type-id='8f92235e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='special' type-id='c894953d' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint32_t' type-id='f0981eec' id='62f1140c'/>
    <typedef-decl name='added_token' type-id='00e704d3' id='3ac01448'/>
    <typedef-decl name='merge' type-id='a6a11b6f' id='d2fbaa70'/>
    <typedef-decl name='sn_encode_options' type-id='7fe0c29a' id='f902fd75'/>
    <typedef-decl name='sn_tokenizer' type-id='84ea245e' id='90e3c627'/>
    <typedef-decl name='splitter' type-id='b60fbfae' id='c902cad7'/>
    <typedef-decl name='template_part' type-id='7b1a6aa1' id='7a5a3306'/>
    <typedef-decl name='token' type-id='4ddb46ba' id='fc3ebe09'/>
    <typedef-decl name='uint32_t' type-id='62f1140c' id='8f92235e'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='256' id='85c64d26'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <type-decl name='unsigned int' size-in-bits='32' id='f0981eec'/>
    <pointer-type-def type-id='3ac01448' size-in-bits='64' id='670af543'/>
    <qualified-type-def type-id='f902fd75' const='yes' id='45a109a5'/>
    <pointer-type-def type-id='45a109a5' size-in-bits='64' id='2b820c1d'/>
    <qualified-type-def type-id='90e3c627' const='yes' id='0fecef57'/>
    <pointer-type-def type-id='0fecef57' size-in-bits='64' id='8efd01c7'/>
    <pointer-type-def type-id='4aafb922' size-in-bits='64' id='9aa04798'/>
    <pointer-type-def type-id='d2fbaa70' size-in-bits='64' id='02304677'/>
    <pointer-type-def type-id='fc3ebe09' size-in-bits='64' id='d3eb83c8'/>
    <function-decl name='sn_tokenizer_encode' mangled-name='sn_tokenizer_encode' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tokenizer_encode'>
      <parameter type-id='8efd01c7'/>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='2b820c1d'/>
      <parameter type-id='9aa04798'/>
      <parameter type-id='78c01427'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='load.c' language='LANG_C11'>
    <pointer-type-def type-id='90e3c627' size-in-bits='64' id='21b41624'/>
    <function-decl name='sn_tokenizer_load' mangled-name='sn_tokenizer_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tokenizer_load'>
      <parameter type-id='80f4b756'/>
      <return type-id='21b41624'/>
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
    <class-decl name='sn_decode_options' size-in-bits='320' is-struct='yes' naming-typedef-id='3f250e69' visibility='default' id='1037cfb2'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='skip_special' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_decode_options' type-id='1037cfb2' id='3f250e69'/>
    <pointer-type-def type-id='26a90f95' size-in-bits='64' id='9b23c9ad'/>
    <qualified-type-def type-id='3f250e69' const='yes' id='cba59399'/>
    <pointer-type-def type-id='cba59399' size-in-bits='64' id='48a782c9'/>
    <function-decl name='sn_tokenizer_release' mangled-name='sn_tokenizer_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tokenizer_release'>
      <parameter type-id='21b41624'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_tokenizer_size' mangled-name='sn_tokenizer_size' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tokenizer_size'>
      <parameter type-id='8efd01c7'/>
      <return type-id='3ff5601b'/>
    </function-decl>
    <function-decl name='sn_tokenizer_bytes' mangled-name='sn_tokenizer_bytes' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tokenizer_bytes'>
      <parameter type-id='8efd01c7'/>
      <parameter type-id='3ff5601b'/>
      <parameter type-id='78c01427'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='sn_tokenizer_is_special' mangled-name='sn_tokenizer_is_special' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tokenizer_is_special'>
      <parameter type-id='8efd01c7'/>
      <parameter type-id='3ff5601b'/>
      <return type-id='c894953d'/>
    </function-decl>
    <function-decl name='sn_tokenizer_decode' mangled-name='sn_tokenizer_decode' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_tokenizer_decode'>
      <parameter type-id='8efd01c7'/>
      <parameter type-id='1f526493'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='48a782c9'/>
      <parameter type-id='9b23c9ad'/>
      <parameter type-id='78c01427'/>
      <return type-id='c9fe421c'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='classifier.c' language='LANG_C11'>
    <typedef-decl name='sn_classifier' type-id='0428f1f0' id='e8463643'/>
    <typedef-decl name='sn_tensor' type-id='8b8f2488' id='67b9e82b'/>
    <qualified-type-def type-id='e8463643' const='yes' id='d2b8d393'/>
    <pointer-type-def type-id='d2b8d393' size-in-bits='64' id='71f54c3b'/>
    <pointer-type-def type-id='e8463643' size-in-bits='64' id='d1c39446'/>
    <pointer-type-def type-id='67b9e82b' size-in-bits='64' id='44e6aaee'/>
    <class-decl name='sn_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='94350cb8'/>
    <class-decl name='sn_module' is-struct='yes' visibility='default' is-declaration-only='yes' id='a2eff1c3'/>
    <class-decl name='sn_tensor' is-struct='yes' visibility='default' is-declaration-only='yes' id='8b8f2488'/>
    <class-decl name='sn_classifier' is-struct='yes' visibility='default' is-declaration-only='yes' id='0428f1f0'/>
    <function-decl name='sn_classifier_load' mangled-name='sn_classifier_load' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_classifier_load'>
      <parameter type-id='a25e50bf'/>
      <parameter type-id='80f4b756'/>
      <return type-id='d1c39446'/>
    </function-decl>
    <function-decl name='sn_classifier_release' mangled-name='sn_classifier_release' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_classifier_release'>
      <parameter type-id='d1c39446'/>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_classifier_network' mangled-name='sn_classifier_network' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_classifier_network'>
      <parameter type-id='71f54c3b'/>
      <return type-id='1a4d9689'/>
    </function-decl>
    <function-decl name='sn_classifier_class_count' mangled-name='sn_classifier_class_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_classifier_class_count'>
      <parameter type-id='71f54c3b'/>
      <return type-id='9da381c4'/>
    </function-decl>
    <function-decl name='sn_classifier_class_name' mangled-name='sn_classifier_class_name' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_classifier_class_name'>
      <parameter type-id='71f54c3b'/>
      <parameter type-id='9da381c4'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='sn_classifier_load_image' mangled-name='sn_classifier_load_image' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_classifier_load_image'>
      <parameter type-id='71f54c3b'/>
      <parameter type-id='80f4b756'/>
      <return type-id='44e6aaee'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='resnet.c' language='LANG_C11'>
    <class-decl name='sn_device' is-struct='yes' visibility='default' is-declaration-only='yes' id='94350cb9'/>
    <class-decl name='sn_module' is-struct='yes' visibility='default' is-declaration-only='yes' id='a2eff1c4'/>
    <function-decl name='sn_resnet' mangled-name='sn_resnet' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_resnet'>
      <parameter type-id='a25e50bf'/>
      <parameter type-id='95e97e5e'/>
      <parameter type-id='9da381c4'/>
      <return type-id='1a4d9689'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
