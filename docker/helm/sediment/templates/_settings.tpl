{{/*
The settings file. It is JSON, so HOCON interprets nothing in a string, and the daemon accepts a
reload that removes a key. Only a {$secret: KEY} map becomes a substitution: inside a string, the
quotes of that pattern are escaped.
*/}}
{{- define "sediment.settingsFile" -}}
{{- include "sediment.validateSettings" . -}}
{{- $defaults := dict "reload-interval" "10s" "buffer" (dict "max-size" (print .Values.persistence.size "B")) -}}
{{- $json := mergeOverwrite $defaults (deepCopy .Values.settings) | toPrettyJson -}}
{{- $file := regexReplaceAll `\{\s*"\$secret": "([A-Za-z_]\w*)"\s*\}` $json "$${${1}}" -}}
{{- if regexMatch `(?m)^\s*"\$secret":` $file -}}
{{- fail "in settings, $secret must be the only key of its map, and its value a variable name" -}}
{{- end -}}
{{- with regexFind `(?m)(^|: )\s*-?[0-9]{16,},?$` $json -}}
{{- fail (printf "Helm rounds numbers of over 15 digits: in settings, quote the value near %s" (trimAll ": ,\n" .)) -}}
{{- end -}}
{{- $file -}}
{{- end -}}

{{/*
Covers what a running pod cannot reload and its spec does not contain. IRSA reads the service
account's annotations, and the kubelet the Secret's keys, only when a pod starts.
*/}}
{{- define "sediment.restartChecksum" -}}
{{- $settings := omit .Values.settings "routes" "defaults" "security" -}}
{{- $secretKeys := regexFindAll `"\$secret":"\w+"` (toJson .Values.settings) -1 | uniq | sortAlpha -}}
{{- list $settings $secretKeys .Values.persistence.size .Values.serviceAccount.annotations | toJson | sha256sum -}}
{{- end -}}

{{- define "sediment.validateSettings" -}}
{{- $settings := .Values.settings | default dict -}}
{{- if not (hasPrefix "s3://" ($settings.output | default "")) -}}
{{- fail "settings.output is required, and must have the form s3://bucket/prefix" -}}
{{- end -}}

{{- $blocks := concat (list $settings) (values $settings) ($settings.routes | default list) -}}
{{- range $block := $blocks -}}
{{- if kindIs "map" $block -}}
{{- range $key, $_ := $block -}}
{{- if contains "." $key -}}
{{- fail (printf "the key %q in settings contains a dot: write it as nested maps" $key) -}}
{{- end -}}
{{- end -}}
{{- end -}}
{{- end -}}

{{- $reservedKeys := dict
  "listen" "the port is 24224"
  "admin" "the port is 24231"
  "http.listen" "set http.enabled"
  "buffer.dir" "see persistence"
  "security.tls" "set tls.existingSecret"
  "shutdown-timeout" "set terminationGracePeriodSeconds"
  "reload-interval" "it is 10s" -}}
{{- range $path, $hint := $reservedKeys -}}
{{- $segments := splitList "." $path -}}
{{- $block := ternary $settings (get $settings (first $segments) | default dict) (eq (len $segments) 1) -}}
{{- if hasKey $block (last $segments) -}}
{{- fail (printf "settings.%s is set by the chart: %s" $path $hint) -}}
{{- end -}}
{{- end -}}

{{- include "sediment.rejectLiteralSecrets" $settings -}}

{{- if hasKey .Values.files "sediment.conf" -}}
{{- fail "files must not contain sediment.conf, which is rendered from settings" -}}
{{- end -}}
{{- end -}}

{{/* Takes the settings, which are stored in a ConfigMap. Outside security, password is a field name. */}}
{{- define "sediment.rejectLiteralSecrets" -}}
{{- $copies := list -}}
{{- range append (.routes | default list) (.defaults | default dict) -}}
{{- $copies = append $copies .copies -}}
{{- end -}}
{{- $json := regexReplaceAll `\{"\$secret":"[^"]*"\}|null` (list .security $copies | toJson) "" -}}
{{- with regexFind `"(shared-key|password|bearer-tokens)":(\[,*)?["0-9-]` $json -}}
{{- fail (printf "%s in settings would be readable in the ConfigMap: put it in existingSecret, and write {$secret: KEY}" (regexFind "[a-z-]+" .)) -}}
{{- end -}}
{{- end -}}
