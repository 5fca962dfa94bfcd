#include "cli/answer.h"

#include "base/secrets.h"
#include "report/json_text.h"
#include "report/lineage.h"

namespace flowstone {

void print_answer(const Job& job, const Node& node, const Answer& answer) {
  const bool is_inline = node.type == ResourceType::kSqlOperation;
  const bool has_rows = job.text("output") == "json" && answer.value.is_list();
  const Value value = scrubbed(answer.value, answer.key);
  // Stars in the text of JSON could break it, so it is written again from the scrubbed rows.
  const std::string text =
      has_rows && has_secrets() ? jinja::to_json(value, {.lenient = true}) : scrub_data(answer.text);
  std::string message;
  if (job.text("output") == "json") {
    const Value object = is_inline ? Value::dict() : Value::dict({{"node", display_name(node)}});
    object.as_dict().set(answer.key, value);
    jinja::append_json(message, object, {.indent = 2, .lenient = true});
  } else {
    message = job.is_on("quiet") ? text : answer.heading + "\n" + text;
  }
  job.log.answer({answer.event, Level::kInfo, message, nullptr,
                  Value::dict({{"node_name", display_name(node)},
                               {"unique_id", node.unique_id},
                               {"is_inline", is_inline},
                               {"output_format", job.text("output")},
                               {answer.data_key, text}})});
}

}  // namespace flowstone
