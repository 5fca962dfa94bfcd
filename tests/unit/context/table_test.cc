// The expected texts are those of agate 1.9.1 under dbt, for the same cells.
#include "context/table.h"

#include <gtest/gtest.h>

#include <cmath>

#include "base/error.h"
#include "base/files.h"
#include "jinja/modules.h"
#include "jinja/vm.h"

namespace flowstone {
namespace {

using jinja::Value;

TableData fruit() {
  using enum CellType;
  const Value none;
  const Value epoch = jinja::make_date(0);
  return {{"id", "name", "price", "ok", "day", "at", "span"},
          {kInteger, kText, kNumber, kBoolean, kDate, kDateTime, kInteger},
          {{2, "pear, \"ripe\"", jinja::make_decimal("1234.50"), true, jinja::make_date(19782),
            jinja::make_datetime(1'709'168'523'000'000), none},
           {1000, none, -0.00025, false, none, none, none},
           {none, "é a name that is much too long", none, none, epoch, jinja::make_datetime(0), none},
           {2, "apple", 7, true, epoch, none, none}}};
}

class Tables final : public jinja::Globals {
 public:
  explicit Tables(const Printer& print)
      : tables_(Value::dict({
            {"t", make_table(fruit(), print)},
            {"empty", make_table({{"a"}, {CellType::kInteger}, {}}, print)},
            {"nothing", make_table({}, print)},
            {"twice",
             make_table({{"a", "a", "b", "a", ""}, std::vector(5, CellType::kInteger), {{1, 2, 3, 4, 5}}}, print)},
            {"odd", make_table({{"x"}, {CellType::kNumber}, {{HUGE_VAL}, {1e20}, {0.5}, {std::nan("")}}}, print)},
        })) {}

  Value lookup(const Value& name) override { return tables_[name.as_string()]; }

 private:
  Value tables_;
};

/// What the expression prints, and then its value.
std::string show(const std::string& expression) {
  std::string printed;
  Tables tables([&](std::string_view text) { printed += text; });
  const std::string source =
      "{% macro cheap(row) %}{{ 'y' if row.id == 2 else '' }}{% endmacro %}{{ " + expression + " }}";
  const std::string value = jinja::Vm(tables).render(jinja::compile(make_source("template", source)));
  return printed + value;
}

TEST(Table, ARowMakesADict) {
  EXPECT_EQ(show("dict(odd.rows[2]), dict(**odd.rows[2]), dict(odd.rows[2], y=1)"),
            "({'x': Decimal('0.5')}, {'x': Decimal('0.5')}, {'x': Decimal('0.5'), 'y': 1})");
}

TEST(Table, ColumnsGoByPositionNameAndAttribute) {
  EXPECT_EQ(show("t.columns[0].values(), t.columns['id'][-1], t.columns.name.name, t.columns[-1].index"),
            "((2, 1000, None, 2), 2, 'name', 6)");
  EXPECT_EQ(show("t.columns.keys(), t.column_names[1], t.columns|length"),
            "(('id', 'name', 'price', 'ok', 'day', 'at', 'span'), 'name', 7)");
  EXPECT_EQ(show("t.columns|map(attribute='name')|join('/')"), "id/name/price/ok/day/at/span");
  EXPECT_EQ(show("t.columns.items()[0], t.columns.values()[3]"),
            "(('id', <agate.Column: (2, 1000, None, 2)>), <agate.Column: (True, False, None, True)>)");
  EXPECT_EQ(show("t.columns[1:3]|map(attribute='name')|list, t.columns[0][:2], t.columns[0].values()[1:]"),
            "(['name', 'price'], (2, 1000), (1000, None, 2))");
  EXPECT_EQ(show("t.columns.price.values()"), "(Decimal('1234.50'), Decimal('-0.00025'), None, Decimal('7'))");
  EXPECT_EQ(show("t.columns.id.values_without_nulls(), t.columns.id.values_sorted(), "
                 "t.columns.id.values_without_nulls_sorted()"),
            "((2, 1000, 2), [2, 2, 1000, None], [2, 2, 1000])");
  EXPECT_EQ(
      show("t.columns.id.values_distinct()|length, 1000 in t.columns.id, 'id' in t.columns, t.columns.id.count(2)"),
      "(3, True, False, 2)");
  EXPECT_EQ(show("t.columns[9] is defined, t.columns.ID is defined, t.columns.get('x'), t.columns.id.keys()"),
            "(False, False, None, None)");
  EXPECT_EQ(show("(t.column_types[1]|string).split()[0], (t.columns.price.data_type|string).split()[0]"),
            "('<agate.data_types.text.Text', '<dbt_common.clients.agate_helper.Number')");
  EXPECT_THROW(show("t.columns.id.items()"), Error);
}

TEST(Table, RowsAreSequencesWithNames) {
  EXPECT_EQ(show("t|length, t.rows|length, t[1].id, t.rows[-1]['name'], t.rows[0][2], t.rows[4] is defined"),
            "(4, 4, 1000, 'apple', Decimal('1234.50'), False)");
  EXPECT_EQ(show("t.rows[0]"),
            "<agate.Row: (2, 'pear, \"ripe\"', Decimal('1234.50'), True, datetime.date(2024, 2, 29), ...)>");
  EXPECT_EQ(show("t.rows[1].values(), t.rows[1].keys()[:2], t.rows[1].items()[0]"),
            "((1000, None, Decimal('-0.00025'), False, None, None, None), ('id', 'name'), ('id', 1000))");
  EXPECT_EQ(show("t.rows[0].dict()['day'], t.rows[0].dict()|list"),
            "(datetime.date(2024, 2, 29), ['id', 'name', 'price', 'ok', 'day', 'at', 'span'])");
  EXPECT_EQ(show("t.rows[0].get('id'), t.rows[0].get('x', 'y'), t.rows[0].get('x', 0), t.rows[0].get(0)"),
            "(2, 'y', None, None)");
  EXPECT_EQ(show("t|map(attribute='id')|list, t.rows[::-2]|map('first')|list, t[:1]|length, t.rows[0][:2]"),
            "([2, 1000, None, 2], [2, 1000], 1, (2, 'pear, \"ripe\"'))");
  EXPECT_EQ(
      show("t.rows[0] is mapping, t.rows[0] is sequence, t is iterable, twice[0] == [1, 2, 3, 4, 5], t[0] == t[1]"),
      "(False, True, True, True, False)");
  EXPECT_EQ(show("twice.rows"), "<agate.MappedSequence: (<agate.Row: (1, 2, 3, 4, 5)>)>");
  EXPECT_EQ(show("'y' if t else 'n', 'y' if empty else 'n', 'y' if empty.rows else 'n', 'y' if empty.columns else 'n'"),
            "('y', 'n', 'n', 'y')");
  EXPECT_EQ(show("empty.columns[0].values(), empty.rows|list, nothing.column_names"), "((), [], ())");
}

TEST(Table, RepeatedAndEmptyNamesAreReplaced) {
  EXPECT_EQ(show("twice.column_names, twice[0].a_3"), "(('a', 'a_2', 'b', 'a_3', 'e'), 4)");
  EXPECT_EQ(show("t.select(['id', 'id']).column_names"), "('id', 'id_2')");
  EXPECT_EQ(show("twice.rename(['x', 'x', 'x_2', none, 'y']).column_names"), "('x', 'x_2', 'x_2_2', 'd', 'y')");
}

TEST(Table, DerivedTables) {
  EXPECT_EQ(
      show("t.select(['price', 'id'])[0], t.select('id').column_names, t.exclude(['id', 'x', 'at']).column_names"),
      "(<agate.Row: (Decimal('1234.50'), 2)>, ('id',), ('name', 'price', 'ok', 'day', 'span'))");
  EXPECT_THROW(show("t.select('missing')"), Error);
  EXPECT_EQ(show("t.rename({'id': 'key', 'x': 'y'}).columns.key.values(), t.rename().column_names[0]"),
            "((2, 1000, None, 2), 'id')");
  EXPECT_THROW(show("t.rename(['one'])"), Error);
  EXPECT_EQ(show("t.limit(1)|length, t.limit()|length, t.limit(1, 3).columns.id.values(), "
                 "t.limit(step=-2).columns.id.values()"),
            "(1, 4, (1000, None), (2, 1000))");
  EXPECT_EQ(show("t.order_by('id').columns.name.values()"),
            "('pear, \"ripe\"', 'apple', None, 'é a name that is much too long')");
  EXPECT_EQ(show("t.order_by('id', reverse=true).columns.name.values()"),
            "('é a name that is much too long', None, 'pear, \"ripe\"', 'apple')");
  EXPECT_EQ(show("t.order_by(['day', 'id']).columns.id.values(), t.order_by(2).columns.id.values(), "
                 "t.order_by(cheap).columns.id.values()"),
            "((2, None, 2, 1000), (1000, 2, 2, None), (1000, None, 2, 2))");
  EXPECT_THROW(show("t.order_by('missing')"), Error);
  EXPECT_EQ(
      show("t.distinct()|length, t.distinct('id').columns.id.values(), t.select('ok').distinct().columns[0].values()"),
      "(4, (2, 1000, None), (True, False, None))");
  EXPECT_EQ(show("t.where(cheap).columns.name.values(), t.find(cheap).price"),
            "(('pear, \"ripe\"', 'apple'), Decimal('1234.50'))");
}

TEST(Table, PrintsMarkdown) {
  EXPECT_EQ(show("t.print_table()"),
            "|   id | name                 |      price |    ok |        day |                  at | ... |\n"
            "| ---- | -------------------- | ---------- | ----- | ---------- | ------------------- | --- |\n"
            "|    2 | pear, \"ripe\"         | 1,234.500… |  True | 2024-02-29 | 2024-02-29 01:02:03 | ... |\n"
            "| 1000 |                      |    -0.000… | False |            |                     | ... |\n"
            "|      | é a name that is ... |            |       | 1970-01-01 | 1970-01-01 00:00:00 | ... |\n"
            "|    2 | apple                |     7.000… |  True | 1970-01-01 |                     | ... |\n"
            "None");
  EXPECT_EQ(show("t.print_table(max_rows=1, max_columns=2, max_column_width=8)"),
            "| id | name     | ... |\n"
            "| -- | -------- | --- |\n"
            "|  2 | pear,... | ... |\n"
            "| ... | ...      | ... |\n"
            "None");
  EXPECT_EQ(
      show("t.select(['price', 'name', 'span']).print_table(none, none, max_column_width=none, max_precision=none)"),
      "|       price | name                           | span |\n"
      "| ----------- | ------------------------------ | ---- |\n"
      "| 1,234.50000 | pear, \"ripe\"                   |      |\n"
      "|    -0.00025 |                                |      |\n"
      "|             | é a name that is much too long |      |\n"
      "|     7.00000 | apple                          |      |\n"
      "None");
  EXPECT_EQ(show("t.select('price').print_table(max_precision=0)"),
            "|  price |\n"
            "| ------ |\n"
            "| 1,234… |\n"
            "|    -0… |\n"
            "|        |\n"
            "|     7… |\n"
            "None");
  EXPECT_EQ(show("t.select('id').print_table(max_rows=0)"),
            "| id |\n"
            "| -- |\n"
            "| ... |\n"
            "None");
  EXPECT_EQ(show("odd.limit(3).print_table(max_column_width=40)"),
            "|                             x |\n"
            "| ----------------------------- |\n"
            "|                      Infinity |\n"
            "| 100,000,000,000,000,000,000.0 |\n"
            "|                           0.5 |\n"
            "None");
  EXPECT_EQ(show("empty.print_table()"),
            "| a |\n"
            "| - |\n"
            "None");
  EXPECT_EQ(show("nothing.print_table()"),
            "||\n"
            "|  |\n"
            "None");
  EXPECT_EQ(show("t.select(['id', 'day', 'at'])"),
            "| column | data_type |\n"
            "| ------ | --------- |\n"
            "| id     | Integer   |\n"
            "| day    | Date      |\n"
            "| at     | DateTime  |\n");
}

TEST(Table, PrintsCsvAndJson) {
  EXPECT_EQ(show("t.print_csv()"),
            "id,name,price,ok,day,at,span\n"
            "2,\"pear, \"\"ripe\"\"\",1234.50,True,2024-02-29,2024-02-29T01:02:03,\n"
            "1000,,-0.00025,False,,,\n"
            ",é a name that is much too long,,,1970-01-01,1970-01-01T00:00:00,\n"
            "2,apple,7,True,1970-01-01,,\n"
            "None");
  EXPECT_EQ(show("t.select('name').print_csv(delimiter=';', quotechar=\"'\", lineterminator='|')"),
            "name|pear, \"ripe\"|''|é a name that is much too long|apple|None");
  EXPECT_EQ(show("t.select('id').limit(2, 4).print_csv(quoting=1)"),
            "\"id\"\n"
            "\"\"\n"
            "\"2\"\n"
            "None");
  EXPECT_EQ(show("t.limit(2).print_json()"),
            "[{\"id\": 2, \"name\": \"pear, \\\"ripe\\\"\", \"price\": 1234.5, \"ok\": true, \"day\": \"2024-02-29\", "
            "\"at\": \"2024-02-29T01:02:03\", \"span\": null}, {\"id\": 1000, \"name\": null, \"price\": -0.00025, "
            "\"ok\": false, \"day\": null, \"at\": null, \"span\": null}]None");
  EXPECT_EQ(show("t.select('name').limit(2, 3).print_json(indent=2)"),
            "[\n"
            "  {\n"
            "    \"name\": \"é a name that is much too long\"\n"
            "  }\n"
            "]None");
  EXPECT_EQ(show("t.select(['ok', 'id']).limit(2).print_json(newline=true, sort_keys=true)"),
            "{\"id\": 2, \"ok\": true}\n"
            "{\"id\": 1000, \"ok\": false}\n"
            "None");
  EXPECT_EQ(show("t.select('id').limit(2).print_json(key='id')"), "{\"2\": {\"id\": 2}, \"1000\": {\"id\": 1000}}None");
  EXPECT_THROW(show("t.print_json(key='id')"), Error);
  EXPECT_EQ(show("odd.print_json()"), "[{\"x\": Infinity}, {\"x\": 1e+20}, {\"x\": 0.5}, {\"x\": NaN}]None");
}

TEST(Table, SavesWhatItWouldPrint) {
  const std::string folder = testing::TempDir() + "flowstone_table_test/";
  show("t.to_csv('" + folder + "t.csv', delimiter=';'), t.to_json(indent=1, path='" + folder + "t.json')");
  EXPECT_EQ(read_file(folder + "t.csv") + "None", show("t.print_csv(delimiter=';')"));
  EXPECT_EQ(read_file(folder + "t.json"), format_table_json(*table_data(make_table(fruit(), {})), 1));
}

// agate keeps every row here, since it compares generators.
TEST(Table, DistinctTakesSeveralColumns) { EXPECT_EQ(show("t.distinct(['id', 'ok'])|length"), "3"); }

TEST(Table, RefusesTheRestOfAgateByName) {
  for (const auto& [expression, name] : {std::pair{"t.bins('id')", "bins"},
                                         {"t.rename(slug_columns=true)", "slug_columns"},
                                         {"t.print_table(locale='de_DE')", "locale"},
                                         {"t.column_types[0].cast(1)", "cast"}}) {
    try {
      show(expression);
      ADD_FAILURE() << expression;
    } catch (const Error& error) {
      EXPECT_TRUE(contains(error.cause, name) && contains(error.cause, "not supported")) << error.cause;
    }
  }
}

TEST(Table, OtherValuesHaveNoData) { EXPECT_EQ(table_data(Value::list()), nullptr); }

}  // namespace
}  // namespace flowstone
