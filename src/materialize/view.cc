#include "materialize/build.h"

namespace flowstone {

Response build_view(Build& build) {
  return build.run("view", [&] {
    return build.writer().rebuild("view", [&] {
      build.replace("view", [&](const Relation& view) { build.create_view(view, build.query()); });
      return Response{"OK"};
    });
  });
}

}  // namespace flowstone
