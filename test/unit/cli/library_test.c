#include <criterion/criterion.h>

#include "cli/library.h"

Test(library, relative_directory_follows_whole_components) {
  cr_assert_str_eq(relative_directory("/usr/bin", "/usr/lib"), "../lib");
  cr_assert_str_eq(relative_directory("/usr//bin/", "/usr/lib/x86_64"), "../lib/x86_64");
  cr_assert_str_eq(relative_directory("/opt/lib", "/opt/lib64"), "../lib64");
  cr_assert_str_eq(relative_directory("/a/bin/lib", "/lib"), "../../../lib");
  cr_assert_str_eq(relative_directory("/opt", "/opt"), "");
}
