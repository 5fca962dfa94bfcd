#include "cli/answer.h"

#include "report/json_text.h"
#include "report/lineage.h"

namespace flowstone {

void print_answer(const Job& job, const Node& node, const Answer& answer) {
  const bool is_inline = node.type == ResourceType::kSqlOperation;
  std::string message;
  if (job.text("output") == "json") {
    const Value object = is_inline ? Value::dict() : Value::dict({{"node", display_name(node)}});
    object.as_dict().set(answer.key, answer.value);
    append_scrubbed_json(message, object, {.indent = 2, .lenient = true});
  } else {
    message = job.is_on("quiet") ? answer.text : answer.heading + "\n" + answer.text;
  }
  job.log.emit({answer.event, Level::kInfo, message, nullptr,
                Value::dict({{"node_name", display_name(node)},
                             {"unique_id", node.unique_id},
                             {"is_inline", is_inline},
                             {"output_format", job.text("output")},
                             {answer.data_key, answer.text}})});
}

}  // namespace flowstone
