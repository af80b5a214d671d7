-- q2
select s_acctbal, s_name, n_name, p_partkey, p_mfgr, s_address, s_phone, s_comment
from part, supplier, partsupp, nation, region
where p_partkey = ps_partkey and s_suppkey = ps_suppkey and p_size = 15 and p_type like '%BRASS'
  and s_nationkey = n_nationkey and n_regionkey = r_regionkey and r_name = 'EUROPE'
  and ps_supplycost = (
    select min(ps_supplycost) from partsupp, supplier, nation, region
    where p_partkey = ps_partkey and s_suppkey = ps_suppkey and s_nationkey = n_nationkey
      and n_regionkey = r_regionkey and r_name = 'EUROPE')
order by s_acctbal desc, n_name, s_name, p_partkey limit 100;

-- q3
select l_orderkey, o_orderdate, o_shippriority, sum(l_extendedprice * (1 - l_discount)) as revenue
from customer, orders, lineitem
where c_mktsegment = 'BUILDING' and c_custkey = o_custkey and l_orderkey = o_orderkey
  and o_orderdate < date '1995-03-15' and l_shipdate > date '1995-03-15'
group by all order by revenue desc, o_orderdate limit 10;

-- q4
select o_orderpriority, count(*) as orders from orders
where o_orderdate >= date '1993-07-01' and o_orderdate < date '1993-10-01'
  and exists (select 1 from lineitem where l_orderkey = o_orderkey and l_commitdate < l_receiptdate)
group by all order by o_orderpriority;

-- q5
select n_name, sum(l_extendedprice * (1 - l_discount)) as revenue
from customer, orders, lineitem, supplier, nation, region
where c_custkey = o_custkey and l_orderkey = o_orderkey and l_suppkey = s_suppkey and c_nationkey = s_nationkey
  and s_nationkey = n_nationkey and n_regionkey = r_regionkey and r_name = 'ASIA'
  and o_orderdate >= date '1994-01-01' and o_orderdate < date '1995-01-01'
group by all order by revenue desc;

-- q7
select seller.n_name as seller, buyer.n_name as buyer, extract(year from l_shipdate) as year,
       sum(l_extendedprice * (1 - l_discount)) as revenue
from supplier, lineitem, orders, customer, nation seller, nation buyer
where s_suppkey = l_suppkey and o_orderkey = l_orderkey and c_custkey = o_custkey
  and s_nationkey = seller.n_nationkey and c_nationkey = buyer.n_nationkey
  and (seller.n_name = 'FRANCE' and buyer.n_name = 'GERMANY' or seller.n_name = 'GERMANY' and buyer.n_name = 'FRANCE')
  and l_shipdate between date '1995-01-01' and date '1996-12-31'
group by all order by 1, 2, 3;

-- q8
select extract(year from o_orderdate) as year,
       sum(case when seller.n_name = 'BRAZIL' then l_extendedprice * (1 - l_discount) else 0 end)::double
       / sum(l_extendedprice * (1 - l_discount))::double as share
from part, supplier, lineitem, orders, customer, nation buyer, nation seller, region
where p_partkey = l_partkey and s_suppkey = l_suppkey and l_orderkey = o_orderkey and o_custkey = c_custkey
  and c_nationkey = buyer.n_nationkey and buyer.n_regionkey = r_regionkey and r_name = 'AMERICA'
  and s_nationkey = seller.n_nationkey and o_orderdate between date '1995-01-01' and date '1996-12-31'
  and p_type = 'ECONOMY ANODIZED STEEL'
group by all order by 1;

-- q9
select n_name, extract(year from o_orderdate) as year,
       sum(l_extendedprice * (1 - l_discount) - ps_supplycost * l_quantity) as profit
from part, supplier, lineitem, partsupp, orders, nation
where s_suppkey = l_suppkey and ps_suppkey = l_suppkey and ps_partkey = l_partkey and p_partkey = l_partkey
  and o_orderkey = l_orderkey and s_nationkey = n_nationkey and p_name like '%green%'
group by all order by 1, 2 desc;

-- q10
select c_custkey, c_name, c_acctbal, c_phone, n_name, c_address, c_comment,
       sum(l_extendedprice * (1 - l_discount)) as revenue
from customer, orders, lineitem, nation
where c_custkey = o_custkey and l_orderkey = o_orderkey and c_nationkey = n_nationkey and l_returnflag = 'R'
  and o_orderdate >= date '1993-10-01' and o_orderdate < date '1994-01-01'
group by all order by revenue desc limit 20;

-- q11
with stock as (
  select ps_partkey, ps_supplycost * ps_availqty as worth from partsupp, supplier, nation
  where ps_suppkey = s_suppkey and s_nationkey = n_nationkey and n_name = 'GERMANY')
select ps_partkey, sum(worth) as worth from stock
group by all having sum(worth) * 10000 > (select sum(worth) as total from stock) order by 2 desc, 1;

-- q12
select l_shipmode, count(*) filter (where o_orderpriority in ('1-URGENT', '2-HIGH')) as high,
       count(*) filter (where o_orderpriority not in ('1-URGENT', '2-HIGH')) as low
from orders, lineitem
where o_orderkey = l_orderkey and l_shipmode in ('MAIL', 'SHIP') and l_commitdate < l_receiptdate
  and l_shipdate < l_commitdate and l_receiptdate >= date '1994-01-01' and l_receiptdate < date '1995-01-01'
group by all order by 1;

-- q13
select orders, count(*) as customers
from (select c_custkey, count(o_orderkey) as orders
      from customer left join orders on c_custkey = o_custkey and o_comment not like '%special%requests%'
      group by all)
group by all order by 2 desc, 1 desc;

-- q14
select 100 * sum(case when p_type like 'PROMO%' then l_extendedprice * (1 - l_discount) else 0 end)::double
       / sum(l_extendedprice * (1 - l_discount))::double as share
from lineitem, part
where l_partkey = p_partkey and l_shipdate >= date '1995-09-01' and l_shipdate < date '1995-10-01';

-- q15
with sales as (
  select l_suppkey, sum(l_extendedprice * (1 - l_discount)) as revenue from lineitem
  where l_shipdate >= date '1996-01-01' and l_shipdate < date '1996-04-01' group by all)
select s_suppkey, s_name, s_address, s_phone, revenue from supplier, sales
where s_suppkey = l_suppkey and revenue = (select max(revenue) from sales) order by 1;

-- q16
select p_brand, p_type, p_size, count(distinct ps_suppkey) as suppliers from partsupp, part
where p_partkey = ps_partkey and p_brand <> 'Brand#45' and p_type not like 'MEDIUM POLISHED%'
  and p_size in (49, 14, 23, 45, 19, 3, 36, 9)
  and ps_suppkey not in (select s_suppkey from supplier where s_comment like '%Customer%Complaints%')
group by all order by 4 desc, 1, 2, 3;

-- q17
select sum(l_extendedprice)::double / 7 as yearly from lineitem, part
where p_partkey = l_partkey and p_brand = 'Brand#23' and p_container = 'MED BOX'
  and l_quantity < (select 0.2 * avg(l_quantity) from lineitem where l_partkey = p_partkey);

-- q18
select c_name, c_custkey, o_orderkey, o_orderdate, o_totalprice, sum(l_quantity) as quantity
from customer, orders, lineitem
where o_orderkey in (select l_orderkey from lineitem group by l_orderkey having sum(l_quantity) > 300)
  and c_custkey = o_custkey and o_orderkey = l_orderkey
group by all order by o_totalprice desc, o_orderdate limit 100;

-- q19
select sum(l_extendedprice * (1 - l_discount)) as revenue from lineitem, part
where p_partkey = l_partkey and l_shipmode in ('AIR', 'AIR REG') and l_shipinstruct = 'DELIVER IN PERSON'
  and (p_brand = 'Brand#12' and p_container in ('SM CASE', 'SM BOX', 'SM PACK', 'SM PKG')
       and l_quantity between 1 and 11 and p_size between 1 and 5
    or p_brand = 'Brand#23' and p_container in ('MED BAG', 'MED BOX', 'MED PKG', 'MED PACK')
       and l_quantity between 10 and 20 and p_size between 1 and 10
    or p_brand = 'Brand#34' and p_container in ('LG CASE', 'LG BOX', 'LG PACK', 'LG PKG')
       and l_quantity between 20 and 30 and p_size between 1 and 15);

-- q20
select s_name, s_address from supplier, nation
where s_nationkey = n_nationkey and n_name = 'CANADA' and s_suppkey in (
  select ps_suppkey from partsupp
  where ps_partkey in (select p_partkey from part where p_name like 'forest%')
    and ps_availqty > (
      select 0.5 * sum(l_quantity) from lineitem
      where l_partkey = ps_partkey and l_suppkey = ps_suppkey
        and l_shipdate >= date '1994-01-01' and l_shipdate < date '1995-01-01'))
order by s_name;

-- q21
select s_name, count(*) as waits from supplier, lineitem late, orders, nation
where s_suppkey = late.l_suppkey and o_orderkey = late.l_orderkey and o_orderstatus = 'F'
  and late.l_receiptdate > late.l_commitdate and s_nationkey = n_nationkey and n_name = 'SAUDI ARABIA'
  and exists (select 1 from lineitem where l_orderkey = late.l_orderkey and l_suppkey <> late.l_suppkey)
  and not exists (
    select 1 from lineitem
    where l_orderkey = late.l_orderkey and l_suppkey <> late.l_suppkey and l_receiptdate > l_commitdate)
group by all order by waits desc, s_name limit 100;

-- q22
with chosen as (
  select c_custkey, c_acctbal, substring(c_phone, 1, 2) as code from customer
  where substring(c_phone, 1, 2) in ('13', '31', '23', '29', '30', '18', '17'))
select code, count(*) as customers, sum(c_acctbal) as balance from chosen
where c_acctbal > (select avg(c_acctbal) from chosen where c_acctbal > 0)
  and not exists (select 1 from orders where o_custkey = c_custkey)
group by all order by code;
