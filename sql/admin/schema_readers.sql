-- The roles that grant_reading.sql was run for in the schema on the search path.
SELECT DISTINCT rolname::text
FROM pg_default_acl, aclexplode(defaclacl) AS privilege
JOIN pg_roles ON pg_roles.oid = privilege.grantee
WHERE defaclnamespace = quote_ident(current_schema())::regnamespace
  AND defaclobjtype = 'r' AND privilege_type = 'SELECT'
ORDER BY 1
