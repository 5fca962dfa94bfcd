#include "engine/clickhouse/on_cluster.h"

#include <gtest/gtest.h>

#include <string>

#include "base/text.h"

namespace flowstone::clickhouse {
namespace {

// `@` is where ClickHouse's grammar has the clause.
TEST(OnCluster, GoesWhereTheGrammarHasIt) {
  for (const std::string marked : {
           "create table `a`.`b`@ engine = MergeTree order by x empty as (select 1)",
           "create table if not exists a.b@ (x UInt8) engine = Log",
           "create or replace table a.b@ as a.c engine = Distributed('c', 'a', 'c', rand())",
           "create or replace view a.b@ as (select 1 from t join cluster on cluster.x = t.x)",
           "create materialized view a.b@ to a.c as select 1",
           "create or replace dictionary a.b@ (x UInt8) primary key x",
           "drop table if exists a._flowstone_batch_b@ settings max_table_size_to_drop = 0",
           "alter table a.b@\n  move partition id '1' to table a.c",
           "delete from a.b@ where 1",
           "rename table a.b to a.c, a.d to a.b@",
           "exchange tables a.b and a.c@",
           "grant@ select on a.b to x",
           "revoke@ select on a.b from x",
           "create table a.b engine = Log as (select 1)",
           "create table a._flowstone_batch_b (x UInt8) engine = Log",
           "create temporary table b as a.c",
           "drop table if exists b",
           "drop table a.b on cluster 'other'",
           "insert into a.b select 1",
           "drop",
       }) {
    EXPECT_EQ(with_cluster_clause(replace_all(marked, "@", ""), "@"), marked);
  }
}

}  // namespace
}  // namespace flowstone::clickhouse
