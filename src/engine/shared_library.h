#pragma once

#include <string>
#include <string_view>

namespace flowstone {

/// A library that is loaded at run time, so that commands which do not need it do not pay for it. It is never unloaded.
class SharedLibrary {
 public:
  /// `title` and `remedy` are for the error, if the library or one of its functions is missing.
  SharedLibrary(const std::string& path, std::string_view title, std::string_view remedy);

  template <typename Function>
  void find(Function*& function, const char* name) const {
    function = reinterpret_cast<Function*>(symbol(name));
  }

 private:
  void* symbol(const char* name) const;
  void* checked(void* pointer) const;

  std::string title_;
  std::string remedy_;
  void* handle_;
};

/// The path that the environment variable names. Failing that, the file beside the executable, or else the bare file
/// name, which the system's loader then looks for.
std::string library_path(const char* variable, const std::string& file);

}  // namespace flowstone
