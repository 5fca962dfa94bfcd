{# The table function that reads from S3. An argument wins over the model's config of that name, and that over the var. #}

{% macro clickhouse_s3source(config_name='', bucket='', path='', fmt='', structure='', aws_access_key_id='',
                             aws_secret_access_key='', role_arn='', compression='', external_id='') -%}
  {%- if config_name and not config_name.lower().endswith('s3') -%}
    {%- do exceptions.raise_compiler_error("S3 configuration should end with 's3', but its name is '%s'." % config_name) -%}
  {%- endif -%}
  {{ adapter.s3source_clause(config_name, config.get(config_name) or {}, bucket, path, fmt, structure, aws_access_key_id,
                             aws_secret_access_key, role_arn, compression, external_id) }}
{%- endmacro %}

{% macro _adapter_s3source_clause(config_name, s3_model_config, bucket, path, fmt, structure, aws_access_key_id,
                                  aws_secret_access_key, role_arn, compression='', external_id='') -%}
  {%- if not execute %}{{ return(none) }}{% endif -%}
  {%- set s3 = dict(var(config_name, {}), **s3_model_config) -%}
  {%- for name, value in dict(bucket=bucket, path=path, fmt=fmt, structure=structure, aws_access_key_id=aws_access_key_id,
      aws_secret_access_key=aws_secret_access_key, role_arn=role_arn, compression=compression, external_id=external_id).items() if value -%}
    {%- do s3.update({name: value}) -%}
  {%- endfor -%}
  {%- for given, needed in [('aws_access_key_id', 'aws_secret_access_key'), ('aws_secret_access_key', 'aws_access_key_id'),
                            ('external_id', 'role_arn')] if s3[given] and not s3[needed] -%}
    {%- do exceptions.raise_compiler_error('S3 %s specified without %s.' % (given, needed)) -%}
  {%- endfor -%}

  {%- set place = [(s3.bucket or '') | replace('https://', ''), s3.path] | select | join('/') -%}
  {%- set texts = ['https://' ~ modules.re.sub('/+', '/', place)] -%}
  {%- do texts.extend([s3.aws_access_key_id, s3.aws_secret_access_key]) if s3.aws_access_key_id -%}
  {%- do texts.append(s3.fmt or 'auto') -%}
  {%- do texts.append(_s3_structure(s3.structure or 'auto')) if s3.structure or s3.compression -%}
  {%- do texts.append(s3.compression) if s3.compression -%}
  s3({% for text in texts %}{{ ', ' if not loop.first }}{{ _literal(text) }}{% endfor -%}
  {%- if s3.role_arn -%}
    , extra_credentials(role_arn={{ _literal(s3.role_arn) }}{{ ', external_id=' ~ _literal(s3.external_id) if s3.external_id }})
  {%- endif -%})
{%- endmacro %}

{# dbt pastes it between quotes, so projects escape the quotes of a type such as DateTime('UTC'). #}
{% macro _s3_structure(structure) -%}
  {%- set columns = structure.items() | map('join', ' ') if structure is mapping else structure -%}
  {{ (columns if columns is string else columns | join(',')) | replace("\\'", "'") | replace("''", "'") }}
{%- endmacro %}
