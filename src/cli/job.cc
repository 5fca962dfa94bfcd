#include "cli/job.h"

#include "jinja/ops.h"

namespace flowstone {

std::string Job::text(std::string_view key) const { return jinja::to_string(invocation.args[key]); }

Strings Job::words(std::string_view key) const { return texts_of(invocation.args[key]); }

Strings texts_of(const jinja::Value& list) {
  Strings texts;
  if (!list.is_list()) return texts;
  for (const jinja::Value& item : list.as_list()) texts.push_back(jinja::to_string(item));
  return texts;
}

}  // namespace flowstone
