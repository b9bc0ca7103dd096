<abi-corpus version='2.1' architecture='elf-amd-x86_64' soname='libsinter-import.so.0'>
  <elf-function-symbols>
    <elf-symbol name='sn_import' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_import_format' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_import_input' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_import_input_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_import_op' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_import_output' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_import_output_count' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_import_run' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_import_run_dict' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_save_onnx' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
    <elf-symbol name='sn_save_onnx_function' type='func-type' binding='global-binding' visibility='default-visibility' is-defined='yes'/>
  </elf-function-symbols>
  <abi-instr address-size='64' path='export.c' language='LANG_C11'>
    <type-decl name='char' size-in-bits='8' id='a84c031d'/>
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
    <class-decl name='sn_onnx_options' size-in-bits='768' is-struct='yes' naming-typedef-id='84dd5ce0' visibility='default' id='c5975ae3'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='output_count' type-id='b59d7dce' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='input_names' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='output_names' type-id='13956559' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='192'>
        <var-decl name='batch_axes' type-id='6d60f45d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='384'>
        <var-decl name='reserved' type-id='81cc5708' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__uint64_t' type-id='f0981eeb' id='8910171f'/>
    <typedef-decl name='size_t' type-id='f0981eeb' id='b59d7dce'/>
    <typedef-decl name='sn_onnx_options' type-id='c5975ae3' id='84dd5ce0'/>
    <typedef-decl name='sn_status' type-id='b0d2f2b0' id='c9fe421c'/>
    <typedef-decl name='sn_traced_function' type-id='0aade11d' id='0d40103e'/>
    <typedef-decl name='uint64_t' type-id='8910171f' id='9c313c2d'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='384' id='81cc5708'>
      <subrange length='6' type-id='f0981eeb' id='52fa524b'/>
    </array-type-def>
    <type-decl name='unnamed-enum-underlying-type-32' is-anonymous='yes' size-in-bits='32' alignment-in-bits='32' id='9cac1fee'/>
    <type-decl name='unsigned long int' size-in-bits='64' id='f0981eeb'/>
    <qualified-type-def type-id='a84c031d' const='yes' id='9b45d938'/>
    <pointer-type-def type-id='9b45d938' size-in-bits='64' id='80f4b756'/>
    <qualified-type-def type-id='80f4b756' const='yes' id='b99c00c9'/>
    <pointer-type-def type-id='b99c00c9' size-in-bits='64' id='13956559'/>
    <qualified-type-def type-id='95e97e5e' const='yes' id='2448a865'/>
    <pointer-type-def type-id='2448a865' size-in-bits='64' id='6d60f45d'/>
    <qualified-type-def type-id='84dd5ce0' const='yes' id='a5e95830'/>
    <pointer-type-def type-id='a5e95830' size-in-bits='64' id='4855b0ee'/>
    <pointer-type-def type-id='0d40103e' size-in-bits='64' id='37f777f7'/>
    <pointer-type-def type-id='48b5725f' size-in-bits='64' id='eaa32e2f'/>
    <type-decl name='void' id='48b5725f'/>
    <function-decl name='sn_save_onnx_function' mangled-name='sn_save_onnx_function' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_save_onnx_function'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='37f777f7'/>
      <parameter type-id='eaa32e2f'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='4855b0ee'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_save_onnx' mangled-name='sn_save_onnx' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_save_onnx'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='4855b0ee'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-type size-in-bits='64' id='0aade11d'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='eaa32e2f'/>
      <return type-id='c9fe421c'/>
    </function-type>
  </abi-instr>
  <abi-instr address-size='64' path='module.c' language='LANG_C11'>
    <type-decl name='bool' size-in-bits='8' id='c894953d'/>
    <array-type-def dimensions='1' type-id='80f4b756' size-in-bits='512' id='31fa0500'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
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
    <array-type-def dimensions='1' type-id='9da381c4' size-in-bits='512' id='e9d3a943'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <type-decl name='long int' size-in-bits='64' id='95e97e5f'/>
    <class-decl name='sn_dims' size-in-bits='576' is-struct='yes' naming-typedef-id='48a9eea5' visibility='default' id='1894e062'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='count' type-id='95e97e5e' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='at' type-id='e9d3a943' visibility='default'/>
      </data-member>
    </class-decl>
    <class-decl name='sn_import_port' size-in-bits='1472' is-struct='yes' naming-typedef-id='8fb47a6b' visibility='default' id='5806cfde'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='name' type-id='80f4b756' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='64'>
        <var-decl name='is_list' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='72'>
        <var-decl name='optional' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='80'>
        <var-decl name='has_dtype' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='88'>
        <var-decl name='has_shape' type-id='c894953d' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='96'>
        <var-decl name='dtype' type-id='541fe5d2' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='128'>
        <var-decl name='shape' type-id='48a9eea5' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='704'>
        <var-decl name='size_names' type-id='31fa0500' visibility='default'/>
      </data-member>
      <data-member access='public' layout-offset-in-bits='1216'>
        <var-decl name='reserved' type-id='85c64d26' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='__int64_t' type-id='95e97e5f' id='0c9942d2'/>
    <typedef-decl name='int64_t' type-id='0c9942d2' id='9da381c4'/>
    <typedef-decl name='sn_dims' type-id='1894e062' id='48a9eea5'/>
    <typedef-decl name='sn_dtype' type-id='880a9cbe' id='541fe5d2'/>
    <typedef-decl name='sn_import_port' type-id='5806cfde' id='8fb47a6b'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='256' id='85c64d26'>
      <subrange length='4' type-id='f0981eeb' id='16fe7105'/>
    </array-type-def>
    <qualified-type-def type-id='8fb47a6b' const='yes' id='b1c7da1b'/>
    <pointer-type-def type-id='b1c7da1b' size-in-bits='64' id='0e9c7b23'/>
    <pointer-type-def type-id='b59d7dce' size-in-bits='64' id='78c01427'/>
    <function-decl name='sn_import_run' mangled-name='sn_import_run' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_import_run'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='b59d7dce'/>
      <return type-id='c9fe421c'/>
    </function-decl>
    <function-decl name='sn_import_run_dict' mangled-name='sn_import_run_dict' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_import_run_dict'>
      <return type-id='48b5725f'/>
    </function-decl>
    <function-decl name='sn_import_input_count' mangled-name='sn_import_input_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_import_input_count'>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='sn_import_output_count' mangled-name='sn_import_output_count' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_import_output_count'>
      <return type-id='b59d7dce'/>
    </function-decl>
    <function-decl name='sn_import_input' mangled-name='sn_import_input' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_import_input'>
      <parameter type-id='b59d7dce'/>
      <return type-id='0e9c7b23'/>
    </function-decl>
    <function-decl name='sn_import_output' mangled-name='sn_import_output' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_import_output'>
      <parameter type-id='b59d7dce'/>
      <return type-id='0e9c7b23'/>
    </function-decl>
    <function-decl name='sn_import_op' mangled-name='sn_import_op' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_import_op'>
      <parameter type-id='b59d7dce'/>
      <parameter type-id='78c01427'/>
      <return type-id='80f4b756'/>
    </function-decl>
    <function-decl name='sn_import_format' mangled-name='sn_import_format' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_import_format'>
      <return type-id='80f4b756'/>
    </function-decl>
  </abi-instr>
  <abi-instr address-size='64' path='import.c' language='LANG_C11'>
    <class-decl name='sn_import_options' size-in-bits='512' is-struct='yes' naming-typedef-id='f5d019ae' visibility='default' id='1008b57d'>
      <data-member access='public' layout-offset-in-bits='0'>
        <var-decl name='reserved' type-id='c5d13f42' visibility='default'/>
      </data-member>
    </class-decl>
    <typedef-decl name='sn_import_options' type-id='1008b57d' id='f5d019ae'/>
    <array-type-def dimensions='1' type-id='9c313c2d' size-in-bits='512' id='c5d13f42'>
      <subrange length='8' type-id='f0981eeb' id='56e0c0b1'/>
    </array-type-def>
    <qualified-type-def type-id='f5d019ae' const='yes' id='468d403e'/>
    <pointer-type-def type-id='468d403e' size-in-bits='64' id='245bdf7c'/>
    <function-decl name='sn_import' mangled-name='sn_import' visibility='default' binding='global' size-in-bits='64' elf-symbol-id='sn_import'>
      <parameter type-id='80f4b756'/>
      <parameter type-id='245bdf7c'/>
      <return type-id='48b5725f'/>
    </function-decl>
  </abi-instr>
</abi-corpus>
